#pragma once

#include "controllers/scope/queued_controller.hpp"
#include "controllers/scope/scoped_informer.hpp"
#include "controllers/scope/warning_filter.hpp"

namespace certkeeper::controllers {

/// Gives each Service that asks for one a ServingCertificate of its name.
class ServiceCertificates : public QueuedController {
public:
  ServiceCertificates(runtime::Manager& manager, Scope& scope);

private:
  /// The fields of a ServingCertificate that follow its Service.
  struct CertificateSpec {
    /// It is empty in a ServingCertificate that has lost its owner, as in a restore from a backup.
    std::string serviceUid;
    std::string service;
    std::string tlsSecret;
    /// The labels that `--selector` reads. They are copied, so that one operator serves both objects.
    std::map<std::string, std::string> labels;

    bool operator==(const CertificateSpec&) const = default;
  };
  struct Certificate {
    std::string uid;
    std::string resourceVersion;
    CertificateSpec spec;
    bool deleting = false;
  };

  [[nodiscard]] std::optional<CertificateSpec> readService(const Json& service) const;
  /// Returns nothing unless it was made for the Service of the same name.
  [[nodiscard]] std::optional<Certificate> readCertificate(const Json& object) const;
  [[nodiscard]] std::map<std::string, std::string> selectedLabels(const Json& object) const;
  [[nodiscard]] static Json manifest(const CertificateSpec& spec, const Certificate* existing);

  [[nodiscard]] bool synced(const std::string& ns) const override {
    return services_.synced(ns) && certificates_.synced(ns);
  }
  void wakeAll() override;
  Task<runtime::Outcome> reconcile(std::string key) override;
  Task<kube::Reply<>> createOrUpdate(kube::ObjectRef ref, CertificateSpec spec, std::optional<Certificate> existing);
  Task<kube::Reply<>> removeIfUnwanted(kube::ObjectRef ref, Certificate existing);

  std::set<std::string> selectorWords_;
  WarningFilter warnings_;
  ScopedInformer<CertificateSpec> services_;
  ScopedInformer<Certificate> certificates_;
};

} // namespace certkeeper::controllers
