#include "reconcile/target_locks.hpp"

namespace certkeeper::reconcile {
namespace {

/// A worker usually holds a lock for milliseconds. These limits keep a write that hangs from blocking the other
/// workers.
constexpr Duration longestTurn = 1s;
constexpr Duration longestWaitForTurn = 8s;

} // namespace

Task<> TargetLocks::lock(targets::Name name, const void* holder) {
  const auto giveUpAt = loop_.monotonic() + longestWaitForTurn;
  while (locks_.contains(name)) {
    const auto left = std::min(locks_.at(name).expiresAt, giveUpAt) - loop_.monotonic();
    if (left <= 0ms) {
      break;
    }
    co_await released_.waitFor(left);
  }
  locks_[name] = {holder, loop_.monotonic() + longestTurn};
}

void TargetLocks::unlock(const targets::Name& name, const void* holder) {
  if (const auto found = locks_.find(name); found != locks_.end() && found->second.holder == holder) {
    locks_.erase(found);
    released_.notifyAll();
  }
}

} // namespace certkeeper::reconcile
