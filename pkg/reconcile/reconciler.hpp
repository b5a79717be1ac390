#pragma once

#include "reconcile/writer.hpp"
#include "secrets/contents.hpp"

namespace certkeeper::reconcile {

/// One reconcile of one certificate. It observes, plans and makes one guarded write, until nothing is left to do.
class Reconciler {
public:
  Reconciler(CertificateState& state, const Context& context)
      : state_(state), spec_(state.spec_), context_(context), reporter_(state.spec_, state.renewals_),
        reader_(context, spec_), writer_(context, state, reader_, reporter_) {}

  Task<runtime::Outcome> run();

private:
  /// A certificate that has been signed and not stored yet.
  struct Signed {
    issuer::Request request;
    pki::Certificates chain;
  };

  void plan();
  [[nodiscard]] bool leaderMayNeverTakeStep() const;
  [[nodiscard]] bool mayTakeStep();
  /// Does the next thing that the plan's step needs: a key, live reads, a signature or the write. Returns false to
  /// stop.
  Task<bool> advance();
  Task<bool> makeKey();
  Task<> sign(issuer::Request request);
  [[nodiscard]] runtime::Outcome finish();
  void wakeAt(MonotonicTime time) { wakeAt_ = std::min(time, wakeAt_.value_or(time)); }

  // reconciler_writes.cpp
  /// Whether other namespaces' targets have had their time in this reconcile.
  [[nodiscard]] bool mustYield();
  /// The target that the plan's step writes, if other certificates write it too.
  [[nodiscard]] std::optional<targets::Name> sharedTarget() const;
  void unlockTarget();
  Task<> writeTargets();
  Task<bool> writeTarget(rotation::WriteTarget step);
  /// The switch of a self-signed certificate stores its successor, which this puts in `issued`.
  [[nodiscard]] secrets::SecretChange contentsOfStep(std::optional<issuer::Pair>& issued);
  Task<> writeSecret(std::optional<issuer::Pair> issued);

  // reconciler_issuance.cpp
  /// Whether the rotation request with this `Request::id` is a cause of the plan's step, which issues a certificate.
  [[nodiscard]] bool causesStep(rotation::Request::Kind kind, const std::string& id) const;
  [[nodiscard]] std::vector<IssuanceRequest> requestsBehindStep() const;
  [[nodiscard]] Issuance describeIssuance(const Write& write, const pki::Certificates& chain) const;

  CertificateState& state_;
  const secrets::Spec& spec_;
  const Context& context_;
  Reporter reporter_;
  LiveReader reader_;
  Writer writer_;

  secrets::ParseCache ownCache_;
  secrets::ParseCache& cache_ = context_.parseCache == nullptr ? ownCache_ : *context_.parseCache;
  secrets::Observation observation_;
  rotation::Plan plan_;
  WallTime plannedAt_;
  std::optional<pki::PrivateKey> newKey_;
  std::optional<Signed> signed_;
  bool gaveUp_ = false;
  std::optional<targets::Name> lockedTarget_;
  /// When writes to opted-in targets of other namespaces must make way for a new reconcile.
  std::optional<MonotonicTime> foreignWritesUntil_;
  std::optional<MonotonicTime> wakeAt_;
};

} // namespace certkeeper::reconcile
