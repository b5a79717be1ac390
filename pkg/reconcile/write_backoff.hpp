#pragma once

#include "reconcile/refusal.hpp"
#include "rotation/reason.hpp"
#include "runtime/backoff.hpp"

namespace certkeeper::reconcile {

/// How soon a refused write is tried again. The wait doubles with each refusal.
struct RetryPolicy {
  /// The first wait after an error that may go away by itself.
  Duration firstTransient = 100ms;
  Duration first = 1s;
  Duration longest = 15s;
};

/// Paces our writes to one object, so that neither a refusal nor another writer causes a hot loop.
class WriteBackoff {
public:
  /// A refusal holds only for the version that was refused: a changed object deserves a new try.
  [[nodiscard]] bool open(const std::string& version, MonotonicTime now) const { return now >= opensAt(version); }
  [[nodiscard]] MonotonicTime opensAt(const std::string& version) const;
  /// True once this backoff can be dropped without effect.
  [[nodiscard]] bool rested(MonotonicTime now) const { return now >= std::max(pacedUntil_, refusedUntil_) + 5min; }
  /// Why the last write failed.
  [[nodiscard]] const std::optional<Refusal>& refusal() const { return refusal_; }

  [[nodiscard]] bool isOurs(const std::string& version) const { return version == writtenVersion_; }
  /// Returns true when it is time to warn that someone keeps undoing our writes.
  bool wrote(const std::string& versionBefore, std::string versionAfter, rotation::Reason reason, MonotonicTime now);
  void refused(Refusal refusal, std::string version, Duration firstWait, Duration longestWait, MonotonicTime now);
  /// Call this when the refused write is no longer wanted.
  void forgetRefusal();

  [[nodiscard]] auto fields() {
    return std::tie(repairs_, pacedUntil_, quietUntil_, writtenVersion_, writtenFor_, refusal_, refusedVersion_,
                    refusedUntil_, refusals_);
  }

private:
  runtime::TokenBucket repairs_{1s, 4};
  MonotonicTime pacedUntil_;
  MonotonicTime quietUntil_;
  std::string writtenVersion_;
  std::optional<rotation::Reason> writtenFor_;

  std::optional<Refusal> refusal_;
  std::string refusedVersion_;
  MonotonicTime refusedUntil_;
  int refusals_ = 0;
};

} // namespace certkeeper::reconcile
