#pragma once

#include "controllers/certificates/certificate_controller.hpp"

namespace certkeeper::controllers {

/// One reconcile of one ServingCertificate: its finalizer, its certificate, its Secrets' owner references and its
/// status.
class Reconciliation : private reconcile::ObjectStore {
public:
  Reconciliation(CertificateController& controller, std::string key,
                 std::shared_ptr<const api::ServingCertificate> resource);

  Task<runtime::Outcome> run();

private:
  // reconciliation.cpp
  [[nodiscard]] std::string caKey() const { return CertificateController::caKeyOf(key_, resource_.get()); }
  /// Tells the certificates that share our CA that we take no part in its rotation.
  void reportStuck(bool keepsSecret);
  /// Brings the certificate's state up to its spec, or says why the spec cannot be used.
  [[nodiscard]] std::optional<NotReadyReason> prepareState();
  /// Returns the key of the certificate that has a better claim to our TLS Secret, or nothing if none has.
  Task<Result<std::string>> findTlsSecretOwner();
  Task<runtime::Outcome> maintain();
  [[nodiscard]] bool postponesStatus() const;
  Task<runtime::Outcome> withdraw();
  Task<runtime::Outcome> reportNotReady(NotReadyReason notReady);
  Task<runtime::Outcome> reportExclusion();
  Task<bool> setFinalizer(bool wanted);
  Task<bool> writeStatus(Json status);
  Task<bool> patchSelf(Json patch, std::string subresource);

  // reconciliation_ownership.cpp
  /// Reads the other shards' certificates that share our Secrets or targets. Returns false if one cannot be read.
  Task<bool> readOtherShards();
  /// Returns another certificate, unless it is being deleted.
  [[nodiscard]] std::shared_ptr<const api::ServingCertificate> neighbour(const std::string& key) const;
  [[nodiscard]] bool neighbourUses(const std::string& secret) const;
  [[nodiscard]] std::map<std::string, SecretUse> secretsToUpdate() const;
  Task<bool> updateOwnerReferences();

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
  void refreshMounts(const rotation::Plan& plan);
  /// The roots that other certificates of our targets need.
  [[nodiscard]] std::set<rotation::Fingerprint> neighboursRoots() const;

  CertificateController& controller_;
  runtime::Manager& manager_;
  std::string key_;
  kube::ObjectRef ref_;
  std::shared_ptr<const api::ServingCertificate> resource_;
  CertificateController::CertificateEntry& entry_;
  /// The certificates that the selector hides from our cache. They are read only during a deletion.
  std::map<std::string, std::shared_ptr<const api::ServingCertificate>> otherShards_;
  /// Another certificate owns the TLS Secret.
  bool contested_ = false;
};

} // namespace certkeeper::controllers
