#pragma once

#include "reconcile/arrival_clock.hpp"
#include "reconcile/certificate_status.hpp"
#include "reconcile/context.hpp"
#include "runtime/workers.hpp"

namespace certkeeper::reconcile {

/// What a process remembers of one certificate from one reconcile to the next.
class CertificateState {
public:
  CertificateState() = default;
  explicit CertificateState(secrets::Spec spec) : spec_(std::move(spec)) {}

  /// Observes, plans and writes until nothing is left to do now. Only one call may run at a time.
  Task<runtime::Outcome> reconcile(Context context);
  /// Call this only between reconciles.
  void respecify(secrets::Spec spec);

  [[nodiscard]] const secrets::Spec& spec() const { return spec_; }
  /// Empty until the first reconcile has ended.
  [[nodiscard]] const std::optional<CertificateStatus>& status() const { return status_; }
  /// The roots that we have put in the targets.
  [[nodiscard]] const rotation::CaHistory& history() const { return memory_.history; }
  /// The PEM of the roots that the last plan wanted trusted.
  [[nodiscard]] const std::string& bundle() const { return rememberedBundle_; }
  void scrape(metrics::Scrape& scrape) const;

  /// What a `CompactState` packs. A new member belongs here too.
  [[nodiscard]] auto fields() {
    return std::tie(spec_.ns, spec_.caNamespace, spec_.caSecret, spec_.tlsSecret, spec_.dnsNames, spec_.ips, memory_,
                    arrivals_, unstored_, backoffs_, leftToLeaderAt_, account_, status_, renewals_, remindedAt_);
  }

private:
  friend class CompactState;
  friend class Reconciler;
  friend class Writer;

  secrets::Spec spec_;
  rotation::ProcessMemory memory_;
  /// The PEM of the roots in `memory_`.
  std::string rememberedBundle_;
  ArrivalClock arrivals_;
  /// A self-signed certificate that waits for its root to be published, and has no Secret to wait in.
  std::shared_ptr<const secrets::SecretData> unstored_;
  /// By `ObjectRef::text`.
  std::map<std::string, WriteBackoff> backoffs_;
  /// Since when a standby has waited for the leader to make a write.
  std::optional<MonotonicTime> leftToLeaderAt_;
  /// Our user name at the API server, once a message has needed it.
  std::string account_;
  std::optional<CertificateStatus> status_;
  std::vector<RenewalCount> renewals_;
  IssuanceLog issuances_;
  /// When the notices that still hold were last reported.
  MonotonicTime remindedAt_;
};

} // namespace certkeeper::reconcile
