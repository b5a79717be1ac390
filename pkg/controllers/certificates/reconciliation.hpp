#pragma once

#include "controllers/certificates/certificate_controller.hpp"

namespace certkeeper::controllers {

/// One reconciling of one ServingCertificate: its finalizer, the CertificateState's pass, who owns its Secrets, and its
/// status.
class Reconciliation : private reconcile::ObjectStore {
public:
  Reconciliation(CertificateController& controller, std::string key,
                 std::shared_ptr<const api::ServingCertificate> resource);

  Task<runtime::Outcome> run();

private:
  // reconciliation.cpp
  /// Brings the CertificateState up to the spec, or says why there can be none.
  [[nodiscard]] std::optional<NotReadyReason> prepareState();
  /// The certificate that has a better claim to our TLS Secret.
  Task<Result<std::string>> findHolder();
  Task<runtime::Outcome> keep();
  [[nodiscard]] bool postponesStatus() const;
  Task<runtime::Outcome> withdraw();
  Task<runtime::Outcome> standAside(NotReadyReason notReady);
  Task<runtime::Outcome> reportExclusion();
  Task<bool> setFinalizer(bool wanted);
  Task<bool> writeStatus(Json status);
  Task<bool> patchSelf(Json patch, std::string subresource);

  // reconciliation_ownership.cpp
  /// False if they cannot be read.
  Task<bool> learnOtherShards();
  /// Another certificate, unless it is being deleted.
  [[nodiscard]] std::shared_ptr<const api::ServingCertificate> neighbour(const std::string& key) const;
  [[nodiscard]] bool neighbourUses(const std::string& secret) const;
  [[nodiscard]] std::map<std::string, SecretUse> secretsToSettle() const;
  Task<bool> settleOwnership();

  // reconciliation_store.cpp
  [[nodiscard]] reconcile::Cached<reconcile::StoredSecret> secret(const kube::ObjectRef& ref) const override;
  [[nodiscard]] std::vector<targets::Name> targets() const override;
  [[nodiscard]] reconcile::Cached<reconcile::StoredTarget> target(const targets::Name& name) const override;
  [[nodiscard]] std::vector<reconcile::NamedTarget> callers() const override;
  [[nodiscard]] std::size_t bytesOfCertificatesIn(const targets::Name& name) const override;
  [[nodiscard]] reconcile::TrustClock& trustClock() override;
  void put(const kube::ObjectRef& ref, const Json& object) override;
  void putAbsent(const kube::ObjectRef& ref, const std::string& believed) override;
  [[nodiscard]] reconcile::Context context();
  void probe(const secrets::Observation& observation, const rotation::Plan& plan);
  /// The roots that other certificates of our targets need.
  [[nodiscard]] std::set<rotation::Fingerprint> neighboursRoots() const;

  CertificateController& controller_;
  runtime::Manager& manager_;
  std::string key_;
  kube::ObjectRef ref_;
  std::shared_ptr<const api::ServingCertificate> resource_;
  CertificateController::CertificateEntry& entry_;
  /// Known during a deletion alone: the neighbours that the selector hides.
  std::map<std::string, std::shared_ptr<const api::ServingCertificate>> otherShards_;
  /// Another certificate keeps the TLS Secret.
  bool contested_ = false;
};

} // namespace certkeeper::controllers
