#pragma once

#include "controllers/declared/declared_certificates.hpp"

namespace certkeeper::controllers {

/// One reconciling of one ServingCertificate: its finalizer, the Keeper's pass, who owns its Secrets, and its status.
class Reconciliation : private Host {
public:
  Reconciliation(DeclaredCertificates& controller, std::string key, std::shared_ptr<const Declaration> declaration);

  Task<runtime::Outcome> run();

private:
  // reconciliation.cpp
  /// Brings the Keeper up to the spec, or says why there can be none.
  [[nodiscard]] std::optional<Obstacle> prepareKeeper();
  /// The certificate that has a better claim to our TLS Secret.
  Task<std::string> findHolder();
  Task<runtime::Outcome> keep();
  [[nodiscard]] bool postponesStatus() const;
  Task<runtime::Outcome> withdraw();
  Task<runtime::Outcome> standAside(Obstacle obstacle);
  Task<runtime::Outcome> reportExclusion();
  Task<bool> setFinalizer(bool wanted);
  Task<bool> writeStatus(kube::Json status);
  Task<bool> patchSelf(kube::Json patch, std::string subresource);

  // reconciliation_ownership.cpp
  /// False if they cannot be read.
  Task<bool> learnOtherShards();
  /// Another certificate, unless it is being deleted.
  [[nodiscard]] std::shared_ptr<const Declaration> neighbour(const std::string& key) const;
  [[nodiscard]] bool neighbourUses(const std::string& secret) const;
  [[nodiscard]] std::map<std::string, SecretUse> secretsToSettle() const;
  Task<bool> settleOwnership();

  // reconciliation_host.cpp
  [[nodiscard]] Cached<StoredSecret> secret(const kube::ObjectRef& ref) const override;
  [[nodiscard]] std::vector<rotation::TargetName> targets() const override;
  [[nodiscard]] Cached<StoredTarget> target(const rotation::TargetName& name) const override;
  [[nodiscard]] const TrustClock& trustClock() const override;
  void put(const kube::ObjectRef& ref, const kube::Json& object) override;
  void putAbsent(const kube::ObjectRef& ref, const std::string& believed) override;
  [[nodiscard]] RetryPolicy retryPolicy() const override;
  [[nodiscard]] bool mayAwaitKey() override;
  void complete(rotation::Snapshot& snapshot) const override;
  void review(const rotation::Observation& observation, rotation::Plan& plan) override;
  /// The roots that other certificates of our targets need.
  [[nodiscard]] std::set<rotation::Fingerprint> neighboursRoots() const;
  void reviewWithdrawal(const rotation::Observed& observed, rotation::Plan& plan);
  void decorate(bool creating, kube::Json& metadata) const override;
  Task<kube::Reply<kube::Json>> create(kube::Client& client, const kube::ObjectRef& secret, kube::Json body) override;
  void record(runtime::Event event, bool firstIssue) override;

  DeclaredCertificates& controller_;
  runtime::Manager& manager_;
  std::string key_;
  kube::ObjectRef ref_;
  std::shared_ptr<const Declaration> declaration_;
  DeclaredCertificates::Tenant& tenant_;
  /// Known during a deletion alone: the neighbours that the selector hides.
  std::map<std::string, std::shared_ptr<const Declaration>> otherShards_;
  /// Another certificate keeps the TLS Secret.
  bool contested_ = false;
  bool withdrawing_ = false;
  bool withdrawn_ = false;
};

} // namespace certkeeper::controllers
