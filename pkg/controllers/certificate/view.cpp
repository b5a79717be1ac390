#include "controllers/certificate/view.hpp"

namespace certkeeper::controllers {

rotation::Snapshot View::snapshot(const TrustClock& clock, MonotonicTime now) const {
  const auto viewOf = [](const Cached<StoredSecret>& secret) {
    return rotation::SecretView{secret.value ? &secret.value->content : nullptr, secret.unreadable};
  };
  rotation::Snapshot snapshot{.ca = viewOf(ca), .tls = viewOf(tls)};
  for (const auto& [name, target] : targets) {
    snapshot.targets.push_back({.name = name,
                                .endpoints = target.unreadable.empty() ? &target.value->endpoints : nullptr,
                                .unreadable = target.unreadable,
                                .heldFor = [&clock, &targetName = name, now](const auto& endpoint, const auto& root) {
                                  return clock.heldFor(targetName, endpoint, root, now);
                                }});
  }
  return snapshot;
}

} // namespace certkeeper::controllers
