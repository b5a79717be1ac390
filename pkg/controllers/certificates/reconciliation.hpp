#pragma once

#include "controllers/certificates/certificate_controller.hpp"

namespace certkeeper::controllers {

/// One reconcile of one ServingCertificate: its finalizer, its certificate, its Secrets' owner references and its
/// status.
class Reconciliation : private reconcile::ObjectStore, private issuer::Issuer {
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
  /// Says why the certificate cannot be kept, if it cannot. An error means that we cannot tell yet.
  Task<Result<std::optional<NotReadyReason>>> findObstacle();
  /// Returns the key of the certificate that has a better claim to our TLS Secret, or nothing if none has.
  Task<Result<std::string>> findTlsSecretOwner();
  Task<runtime::Outcome> maintain();
  [[nodiscard]] bool postpones(const Json& status) const;
  Task<runtime::Outcome> withdraw();
  Task<runtime::Outcome> reportNotReady(NotReadyReason notReady);
  Task<runtime::Outcome> reportExclusion();
  Task<bool> setFinalizer(bool wanted);
  Task<bool> writeStatus(Json status);
  Task<bool> patchSelf(Json patch, std::string subresource);

  // reconciliation_ownership.cpp
  /// Reads the other shards' certificates that share our Secrets or targets. Returns false if one cannot be read.
  Task<bool> readOtherShards();
  /// Reads the certificate that a Secret names as its keeper, if the selector may hide that from our cache.
  Task<Result<>> readKeeperOf(kube::ObjectRef secretRef);
  /// Returns another certificate, unless it is being deleted.
  [[nodiscard]] std::shared_ptr<const api::ServingCertificate> neighbour(const std::string& key) const;
  [[nodiscard]] bool neighbourUses(const std::string& secret) const;
  [[nodiscard]] std::map<std::string, SecretUse> secretsToUpdate() const;
  Task<bool> updateOwnerReferences();

  // reconciliation_sharing.cpp
  [[nodiscard]] bool usesForeignCa() const { return !resource_->settings.caNamespace.empty(); }
  [[nodiscard]] kube::ObjectRef caRef() const;
  /// Returns the refusal, if there is one.
  Task<Result<std::optional<NotReadyReason>>> askForForeignCa();
  [[nodiscard]] std::vector<api::CaGrant> grantsOfForeignCa() const;
  [[nodiscard]] std::optional<NotReadyReason> whyForeignCaRefuses(const pki::Profile& leaf) const;
  /// A tenant that the CA has refused has no say in its rotation. One with a mistake in its spec still has a leaf.
  [[nodiscard]] bool hasSayAsTenant(const NotReadyReason& obstacle) const;
  /// Signs with the CA of another namespace, if that allows the request at this moment.
  Task<Result<pki::Certificates>> sign(issuer::Request request, pki::PrivateKey key) override;
  [[nodiscard]] bool suspends() const override { return false; }
  [[nodiscard]] Condition sharedCondition() const;
  [[nodiscard]] std::vector<Condition> distributionConditions() const;
  /// Adds and removes published targets, and queues the certificate again if that is not over.
  Task<TrustPublisher::Progress> publish();

  // reconciliation_store.cpp
  [[nodiscard]] reconcile::Cached<reconcile::StoredSecret> secret(const kube::ObjectRef& ref) const override;
  [[nodiscard]] std::vector<targets::Name> targets() const override;
  [[nodiscard]] reconcile::Cached<reconcile::StoredTarget> target(const targets::Name& name) const override;
  [[nodiscard]] std::vector<reconcile::NamedTarget> callers() const override;
  [[nodiscard]] rotation::Gate gateOf(const secrets::Spec& spec, const targets::Name& name) const override;
  [[nodiscard]] std::size_t bytesOfCertificatesIn(const targets::Name& name) const override;
  [[nodiscard]] reconcile::TrustClock& trustClock() override;
  void put(const kube::ObjectRef& ref, const Json& object) override;
  void putAbsent(const kube::ObjectRef& ref, const std::string& believed) override;
  [[nodiscard]] reconcile::Context context();
  void probe(const secrets::Observation& observation, const rotation::Plan& plan);
  void refreshMounts(const rotation::Plan& plan);
  [[nodiscard]] std::set<rotation::Fingerprint> rootsOf(const std::string& key,
                                                        const api::ServingCertificate& resource) const;
  /// The roots that other certificates of these targets need.
  [[nodiscard]] std::set<rotation::Fingerprint> neighboursRoots(const std::vector<targets::Name>& names) const;

  CertificateController& controller_;
  runtime::Manager& manager_;
  std::string key_;
  kube::ObjectRef ref_;
  std::shared_ptr<const api::ServingCertificate> resource_;
  CertificateController::CertificateEntry& entry_;
  /// The certificates that the selector hides from our cache, as far as this reconcile has read them.
  std::map<std::string, std::shared_ptr<const api::ServingCertificate>> otherShards_;
  /// Another certificate owns the TLS Secret.
  bool contested_ = false;
};

} // namespace certkeeper::controllers
