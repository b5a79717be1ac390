#pragma once

#include "controllers/certificates/fair_semaphore.hpp"
#include "controllers/certificates/member_index.hpp"
#include "controllers/certificates/patches.hpp"
#include "controllers/certificates/secret_index.hpp"
#include "controllers/certificates/target_index.hpp"
#include "controllers/certificates/trust_publisher.hpp"
#include "controllers/mounts/mount_refresher.hpp"
#include "controllers/probe/prober.hpp"
#include "controllers/scope/packed_informer.hpp"
#include "controllers/scope/queued_controller.hpp"
#include "reconcile/compact_state.hpp"

namespace certkeeper::controllers {

struct CertificateOptions {
  /// The cluster domain for certificates that name none.
  std::string clusterDomain;
  Duration probeInterval = defaultProbeInterval;
  /// Namespaces are watched, so that a selector can match them. Publishing needs this.
  bool readsNamespaces = false;
  PublishOptions publish;
};

/// The controller of ServingCertificates: a CertificateState for each, over caches that all share.
class CertificateController : public QueuedController {
public:
  CertificateController(runtime::Manager& manager, Scope& scope, CertificateOptions options);

private:
  friend class Reconciliation;

  /// What we know of one certificate between reconciles.
  struct CertificateEntry {
    /// It tells a resource that was re-created from the one that we knew.
    std::size_t uidHash = 0;
    std::int64_t generation = 0;
    /// The hash of the status that we last wrote, or found to be up to date.
    std::size_t statusHash = 0;
    /// Something has changed since its last reconcile began.
    bool changed = false;
    /// Its last reconcile left the status for later.
    bool statusPostponed = false;
    std::optional<MonotonicTime> withdrawingSince;
    reconcile::CompactState state;
    std::unique_ptr<NotReadyReason> notReady;
    std::unique_ptr<Prober> prober;
    MountRefresher::Handle lastRefresh;
    std::optional<std::vector<secrets::ServerView>> servers;
  };

  [[nodiscard]] bool synced(const std::string& ns) const override {
    return certificates_.synced(ns) && secrets_.synced(ns) && targets_.synced(ns) &&
           (!namespaces_ || namespaces_->synced());
  }
  void wakeAll() override;
  Task<runtime::Outcome> reconcile(std::string key) override;
  /// The others that share its CA must not wait for a report that never comes.
  void skip(const std::string& key) override {
    members_.reportStuck(caKeyOf(key, certificates_.get(key).get()), key, "");
  }

  /// The key of this certificate's CA Secret. Empty if there is no such certificate.
  [[nodiscard]] static std::string caKeyOf(const std::string& key, const api::ServingCertificate* resource);
  /// Warns of targets that ask for a certificate that does not exist, which may be a typing mistake.
  void warnOfOrphans(const std::string& key) const;
  void resourceChanged(const std::string& key, const api::ServingCertificate* before,
                       const api::ServingCertificate* after);
  /// The keys of the Secrets that this certificate names, as far as we can see them.
  [[nodiscard]] std::set<std::string> secretsOf(const std::string& key, const api::ServingCertificate* resource) const;
  void distributionChanged(const std::string& key, const api::ServingCertificate* before,
                           const api::ServingCertificate* after);
  void namespaceChanged(const std::string& ns);
  void wakePublishers();
  [[nodiscard]] bool isLastWritten(const std::string& key, const api::ServingCertificate& resource) const;
  void targetChanged(const targets::Name& name, const TargetIndex::Target* before, const TargetIndex::Target* after);
  /// Whether the target's annotation names a certificate for this host, or one whose names we cannot see.
  [[nodiscard]] bool hasCertificateFor(const TargetIndex::Target& target, const std::string& host) const;
  void wakeCertificatesCalledBy(const TargetIndex::Target& caller);
  /// Queues a certificate after a change to one of its objects. Only one that is issued gets the priority.
  void wakeForChange(const std::string& key, runtime::Priority priority = runtime::Priority::Urgent,
                     Duration delay = {});

  CertificateOptions options_;
  std::map<Interned, CertificateEntry, std::less<>> entries_;
  /// The certificate that is putting its own write in a cache, and need not be woken by it.
  std::string writer_;
  /// Limits the workers that wait for an RSA key.
  FairSemaphore keySemaphore_;
  reconcile::TargetLocks targetLocks_;
  secrets::ParseCache parseCache_;
  /// Made when the first certificate needs it.
  std::optional<MountRefresher> mounts_;
  MemberIndex members_;
  SecretIndex secrets_;
  TargetIndex targets_;
  std::optional<NamespaceIndex> namespaces_;
  std::optional<TrustPublisher> publisher_;
  /// The certificates that have `shareCa` or `publishCa`.
  std::set<std::string> distributors_;
  /// The version of the CA Secret whose annotations we last warned of, so that its users do not each repeat that.
  std::string lastBadGrant_;
  PackedInformer<api::ServingCertificate> certificates_;
  metrics::Registration metrics_;
};

} // namespace certkeeper::controllers
