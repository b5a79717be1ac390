#pragma once

#include "reconcile/certificate_status.hpp"
#include "reconcile/object_store.hpp"
#include "reconcile/write_backoff.hpp"
#include "runtime/workers.hpp"

namespace certkeeper::runtime {
class Manager;
}

namespace certkeeper::reconcile {

/// Keeps one certificate: what a process knows of it between passes.
class CertificateState {
public:
  explicit CertificateState(secrets::Spec spec) : spec_(std::move(spec)) {}

  /// Observes, plans and writes until nothing is left to do now. Only one pass may run at a time.
  Task<runtime::Outcome> reconcile(runtime::Manager& manager, ObjectStore& store);

  /// Between passes only.
  void respecify(secrets::Spec spec);

  [[nodiscard]] const secrets::Spec& spec() const { return spec_; }
  /// Empty until a pass has ended.
  [[nodiscard]] const std::optional<CertificateStatus>& status() const { return status_; }
  /// The roots that it has put in its targets.
  [[nodiscard]] const rotation::CaHistory& history() const { return memory_.history; }
  void scrape(metrics::Scrape& scrape) const;

private:
  friend class Reconciler;

  secrets::Spec spec_;
  rotation::ProcessMemory memory_;
  /// Null at first. Where the cached TLS Secret has the same text, it points into that.
  std::shared_ptr<const std::string> rememberedBundle_;
  /// By the object's text.
  std::map<std::string, WriteBackoff> backoffs_;
  /// Since when a standby has waited for a write that it would make itself.
  std::optional<MonotonicTime> leftToLeaderAt_;
  /// Who we are to the API server, once a message has needed that.
  std::string account_;
  std::optional<CertificateStatus> status_;
  std::vector<RenewalCount> renewals_;
  /// When the notices that still hold were last told of.
  MonotonicTime remindedAt_;
};

} // namespace certkeeper::reconcile
