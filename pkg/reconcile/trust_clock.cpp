#include "reconcile/trust_clock.hpp"

#include "pki/bundle.hpp"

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
  for (const auto& config : after->configs) {
    const auto bundle = pki::parseBundle(config.bundle);
    for (const auto& root : bundle ? bundle->readByGo : pki::Certificates()) {
      const auto earlier = known.find({config.webhook, root.fingerprint()});
      present[{config.webhook, root.fingerprint()}] = unbroken && earlier != known.end() ? earlier->second : now;
    }
  }
  known = std::move(present);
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
