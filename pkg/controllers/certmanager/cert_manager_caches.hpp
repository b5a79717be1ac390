#pragma once

#include "api/certmanager/options.hpp"
#include "controllers/certificates/secret_index.hpp"
#include "controllers/certificates/target_index.hpp"
#include "controllers/certmanager/work_key.hpp"
#include "controllers/scope/packed_informer.hpp"

namespace certkeeper::controllers {

/// All that the cert-manager controller watches, and how those objects refer to each other. A change to any of them
/// wakes the keys of `WorkKey` that depend on it.
class CertManagerCaches {
public:
  using Wake = SecretIndex::Wake;
  using CertificatePtr = std::shared_ptr<const certmanager::Certificate>;
  using IssuerPtr = std::shared_ptr<const certmanager::Issuer>;

  CertManagerCaches(runtime::Manager& manager, const Scope& scope, certmanager::Options options, Wake wake,
                    std::function<void()> onStatus);

  [[nodiscard]] const certmanager::Options& options() const { return options_; }
  [[nodiscard]] bool synced(const std::string& ns) const;
  [[nodiscard]] const TargetIndex& targets() const { return targets_; }
  [[nodiscard]] reconcile::TrustClock& trustClock() { return targets_.trustClock(); }

  /// These return null for an object that does not exist, or is outside the scope.
  [[nodiscard]] CertificatePtr certificate(const std::string& key) const;
  [[nodiscard]] IssuerPtr issuer(const kube::ObjectRef& ref) const;
  [[nodiscard]] bool isUsed(const certmanager::Issuer& issuer) const;
  /// The Certificate that may write this Secret.
  [[nodiscard]] CertificatePtr ownerOf(const kube::ObjectRef& secret) const;
  /// The Secret at the top of a Certificate's chain of `ca` issuers, which is its own if it is self-signed. Empty if
  /// its issuer is not one of ours. It fails if the chain is a circle, or too long.
  [[nodiscard]] Result<std::string> topCaOf(const certmanager::Certificate& certificate) const;

  void
  forEachCertificate(const std::function<void(const std::string& key, const certmanager::Certificate&)>& visit) const {
    certificates_.forEach(visit);
  }
  void forEachIssuer(const std::function<void(const certmanager::Issuer&)>& visit) const;

  /// From now on, changes to these Secrets wake `key`, in place of those that it named before. A Certificate need not
  /// name its own.
  void follow(const std::string& key, const std::vector<kube::ObjectRef>& secrets);
  void wakeUsersOf(const kube::ObjectRef& secret, const std::string& except) const;
  [[nodiscard]] reconcile::Cached<reconcile::StoredSecret> secret(const kube::ObjectRef& ref) const;
  /// Reads the Secret live if the cache cannot tell. It must be followed.
  Task<reconcile::Cached<reconcile::StoredSecret>> load(kube::ObjectRef ref);

  /// Shows the reply to a write or a live read at once. That does not wake `writer`.
  void put(const std::string& writer, const kube::ObjectRef& ref, const Json& object);
  void putAbsent(const kube::ObjectRef& ref, const std::string& believed);
  /// Returns whether the status was stored, and logs why not.
  Task<bool> patchStatus(kube::ObjectRef ref, Json patch);

private:
  /// Pairs of an object's key and the key of a Certificate that names it.
  using References = std::set<std::pair<Interned, Interned>>;

  [[nodiscard]] static std::vector<std::string> referrers(const References& references, const std::string& key);
  void wake(const std::string& key, runtime::Priority priority = runtime::Priority::Urgent) const;
  void certificateChanged(const std::string& key, const certmanager::Certificate* before,
                          const certmanager::Certificate* after);
  void issuerChanged(const certmanager::Issuer* before, const certmanager::Issuer* after) const;
  void targetChanged(const TargetIndex::Target* before, const TargetIndex::Target* after) const;
  void certificatesStatusChanged();

  runtime::Manager& manager_;
  const Scope& scope_;
  certmanager::Options options_;
  Wake wake_;
  std::function<void()> onStatus_;
  std::string writer_;
  References byIssuer_;
  References bySecret_;
  std::map<Interned, std::vector<Interned>, std::less<>> followed_;
  SecretIndex secrets_;
  TargetIndex targets_;
  ScopedInformer<certmanager::Issuer> issuers_;
  ScopedInformer<certmanager::Issuer> clusterIssuers_;
  PackedInformer<certmanager::Certificate> certificates_;
};

} // namespace certkeeper::controllers
