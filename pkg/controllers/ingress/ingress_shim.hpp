#pragma once

#include "controllers/certmanager/cert_manager_leases.hpp"
#include "controllers/ingress/translation.hpp"
#include "controllers/scope/queued_controller.hpp"
#include "controllers/scope/scoped_informer.hpp"
#include "controllers/scope/warning_filter.hpp"

#include <set>

namespace certkeeper::controllers {

/// Gives each Ingress that names a cert-manager issuer a Certificate for each of its TLS entries.
///
/// As with cert-manager, the Certificates stay when the annotation goes, since the Ingress still serves their Secrets.
/// The garbage collector deletes them with the Ingress.
class IngressShim : public QueuedController {
public:
  IngressShim(runtime::Manager& manager, Scope& scope, CertManagerLeases& leases);

private:
  using Request = ScopedInformer<ingress::Request>::Informer::Value;

  [[nodiscard]] bool synced(const std::string& ns) const override { return ingresses_.synced(ns); }
  void wakeAll() override;
  void ingressChanged(const std::string& key, const ingress::Request* before, const ingress::Request* after);
  void certificateChanged(const std::string& key, const ingress::OwnedCertificate* before,
                          const ingress::OwnedCertificate* after);
  [[nodiscard]] bool mayWriteIn(const std::string& ns) const;

  Task<runtime::Outcome> reconcile(std::string key) override;
  Task<kube::Reply<>> converge(kube::ObjectRef certificate, Request request);
  /// Returns nothing if there is no such Certificate, and an error if it is not the Ingress's.
  Task<kube::Reply<std::optional<ingress::OwnedCertificate>>> findOwn(kube::ObjectRef certificate, Request request);
  Task<kube::Reply<Json>> send(kube::ObjectRef certificate, ingress::Change change,
                               const std::optional<ingress::OwnedCertificate>& existing);

  const CertManagerLeases& leases_;
  WarningFilter warnings_;
  /// The UID of an Ingress, and the name of a Certificate that it controls.
  std::set<std::pair<std::string, std::string>> owned_;
  ScopedInformer<ingress::Request> ingresses_;
  /// It starts with the first Ingress that names an issuer, since it lists every Certificate a second time.
  std::optional<ScopedInformer<ingress::OwnedCertificate>> certificates_;
};

} // namespace certkeeper::controllers
