#include "controllers/certificate/trust_clock.hpp"

#include "pki/bundle.hpp"

namespace certkeeper::controllers {

void TrustClock::see(const rotation::TargetName& name, const StoredTarget* before, const StoredTarget* after,
                     MonotonicTime now) {
  if (after == nullptr) {
    arrivals_.erase(name);
    return;
  }
  // A version that we did not see may have lacked any of them.
  const bool unbroken = before != nullptr && before->uid == after->uid && after->generation <= before->generation + 1;
  if (unbroken && before->endpoints == after->endpoints) {
    return;
  }
  auto& known = arrivals_[name];
  Arrivals present;
  for (const auto& endpoint : after->endpoints) {
    const auto bundle = pki::parseBundle(endpoint.bundle);
    for (const auto& root : bundle ? bundle->readByGo : pki::Certificates()) {
      const auto earlier = known.find({endpoint.name, root.fingerprint()});
      present[{endpoint.name, root.fingerprint()}] = unbroken && earlier != known.end() ? earlier->second : now;
    }
  }
  known = std::move(present);
}

Duration TrustClock::heldFor(const rotation::TargetName& name, const rotation::Endpoint& endpoint,
                             const rotation::Fingerprint& root, MonotonicTime now) const {
  const auto target = arrivals_.find(name);
  if (target == arrivals_.end()) {
    return 0ms;
  }
  const auto arrival = target->second.find({endpoint.name, root});
  return arrival == target->second.end() ? 0ms : now - arrival->second;
}

} // namespace certkeeper::controllers
