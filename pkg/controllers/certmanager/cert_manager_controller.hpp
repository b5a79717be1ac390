#pragma once

#include "api/certmanager/status.hpp"
#include "api/certmanager/translate.hpp"
#include "controllers/certificates/fair_semaphore.hpp"
#include "controllers/certificates/member_index.hpp"
#include "controllers/certmanager/bundle_copier.hpp"
#include "controllers/certmanager/cert_manager_leases.hpp"
#include "controllers/scope/queued_controller.hpp"
#include "kube/config.hpp"
#include "reconcile/compact_state.hpp"

namespace certkeeper::controllers {

/// Stands in for cert-manager: it serves its Certificates, its `selfSigned` and `ca` issuers, and its CA injector's
/// annotations.
class CertManagerController : public QueuedController {
public:
  /// `apiServerCa` is the CA in our own client configuration.
  CertManagerController(runtime::Manager& manager, Scope& scope, CertManagerLeases& leases,
                        certmanager::Options options, kube::Source apiServerCa);

private:
  friend class CertificateSync;

  /// What we know of one Certificate between reconciles.
  struct Entry {
    /// It tells a Certificate that was re-created from the one that we knew.
    std::size_t uidHash = 0;
    MonotonicTime seenAt;
    /// Its key in the MemberIndex.
    Interned topCa;
    /// The generations of the Certificate and of its issuer from which `state` has its spec.
    Interned specVersion;
    reconcile::CompactState state;
    /// The hash of the fingerprint of the certificate that our last status described, or 0.
    std::size_t reported = 0;
    /// The hash of the last Event that is to be recorded only once.
    std::size_t lastNotice = 0;
    /// Its Secret allowed `inject-ca-from-secret` when it last existed.
    bool allowsInjection = false;
  };

  [[nodiscard]] bool synced(const std::string& ns) const override { return leases_.ready() && caches_.synced(ns); }
  void wakeAll() override;
  Task<runtime::Outcome> reconcile(std::string key) override;
  /// The others that share its CA must not wait for a report that never comes.
  void skip(const std::string& key) override { forget(key); }

  [[nodiscard]] bool mayWrite() const { return leases_.free() && manager().leads(); }
  /// Queues a key after a change to one of its objects. A first issue does not get the priority.
  void wakeForChange(const std::string& key, runtime::Priority priority = runtime::Priority::Urgent);
  void leasesChanged();
  void scrape(metrics::Scrape& scrape) const;

  /// Finds or makes the Certificate's entry, and files it under the top CA of its chain.
  Entry& enrol(const std::string& key, const certmanager::Certificate& certificate);
  void forget(const std::string& key);

  Task<runtime::Outcome> syncCertificate(std::string key);
  Task<runtime::Outcome> syncIssuer(WorkKey key);
  Task<runtime::Outcome> injectFromSecret(WorkKey key);
  Task<runtime::Outcome> injectFromApiServer(std::string key);
  void warnOfUnserved(const std::string& key, const std::string& source, std::string_view cause) const;

  CertManagerLeases& leases_;
  kube::Source apiServerCa_;
  std::map<Interned, Entry, std::less<>> entries_;
  /// Limits the workers that wait for an RSA key.
  FairSemaphore keySemaphore_;
  secrets::ParseCache parseCache_;
  MemberIndex members_;
  CertManagerCaches caches_;
  BundleCopier copier_;
  metrics::Registration metrics_;
};

} // namespace certkeeper::controllers
