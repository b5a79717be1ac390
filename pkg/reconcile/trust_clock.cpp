#include "reconcile/trust_clock.hpp"

#include "secrets/parse_cache.hpp"

namespace certkeeper::reconcile {

void TrustClock::see(const targets::Name& name, const StoredTarget* before, const StoredTarget* after,
                     MonotonicTime now) {
  if (after == nullptr) {
    arrivals_.erase(name);
    return;
  }
  // A version that we did not see may have lacked any of the CAs.
  const bool unbroken = before != nullptr && before->uid == after->uid && after->generation <= before->generation + 1;
  if (unbroken && before->configs == after->configs) {
    return;
  }
  auto& known = arrivals_[name];
  Arrivals present;
  secrets::ParseCache cache;
  for (const auto& config : after->configs) {
    const auto& bundle = cache.bundle(config.bundle);
    for (const auto& root : bundle ? bundle->readByGo : pki::Certificates()) {
      const auto earlier = known.find({config.webhook, root.fingerprint()});
      present[{config.webhook, root.fingerprint()}] = unbroken && earlier != known.end() ? earlier->second : now;
    }
  }
  known = std::move(present);
}

void TrustClock::mayHaveMissed(const targets::Name& name, const StoredTarget* target, MonotonicTime now) {
  if (target != nullptr && target->generation == 0) {
    see(name, nullptr, target, now);
  }
}

Duration TrustClock::heldFor(const targets::Name& name, const targets::ClientConfig& config,
                             const rotation::Fingerprint& root, MonotonicTime now) const {
  const auto target = arrivals_.find(name);
  if (target == arrivals_.end()) {
    return 0ms;
  }
  const auto arrival = target->second.find({config.webhook, root});
  return arrival == target->second.end() ? 0ms : now - arrival->second;
}

} // namespace certkeeper::reconcile
