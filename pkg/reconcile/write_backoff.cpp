#include "reconcile/write_backoff.hpp"

namespace certkeeper::reconcile {

MonotonicTime WriteBackoff::opensAt(const std::string& version) const {
  // A change to the object ends the backoff only after a lasting refusal. Otherwise an object that changes constantly
  // would never be backed off.
  const bool stillRefused = refusal_ && (version == refusedVersion_ || !refusal_->lasting);
  return stillRefused ? std::max(pacedUntil_, refusedUntil_) : pacedUntil_;
}

bool WriteBackoff::wrote(const std::string& versionBefore, std::string versionAfter, rotation::Reason reason,
                         MonotonicTime now) {
  const bool undone = writtenFor_ && (versionBefore != writtenVersion_ || reason == writtenFor_);
  writtenVersion_ = std::move(versionAfter);
  writtenFor_ = reason;
  pacedUntil_ = now;
  forgetRefusal();
  if (!undone || reason == rotation::Reason::Requested || reason == rotation::Reason::SwitchDone) {
    return false;
  }
  pacedUntil_ = now + repairs_.reserve(now, 1s);
  if (pacedUntil_ <= now || now < quietUntil_) {
    return false;
  }
  quietUntil_ = now + 5min;
  return true;
}

void WriteBackoff::refused(Refusal refusal, std::string version, Duration firstWait, Duration longestWait,
                           MonotonicTime now) {
  refusal_ = std::move(refusal);
  refusedVersion_ = std::move(version);
  refusedUntil_ = now + runtime::backoff(++refusals_, firstWait, longestWait);
}

void WriteBackoff::forgetRefusal() {
  refusal_.reset();
  refusals_ = 0;
}

} // namespace certkeeper::reconcile
