#include "reconcile/view.hpp"

namespace certkeeper::reconcile {

secrets::Snapshot View::snapshot(const TrustClock& clock, MonotonicTime now) const {
  const auto viewOf = [](const Cached<StoredSecret>& secret) {
    return secrets::SecretView{secret.value ? &secret.value->content : nullptr, secret.unreadable};
  };
  secrets::Snapshot snapshot{.ca = viewOf(ca), .tls = viewOf(tls)};
  for (const auto& [name, target] : targets) {
    snapshot.targets.push_back({.name = name,
                                .configs = target.unreadable.empty() ? &target.value->configs : nullptr,
                                .unreadable = target.unreadable,
                                .heldFor = [&clock, &targetName = name, now](const auto& config, const auto& root) {
                                  return clock.heldFor(targetName, config, root, now);
                                }});
  }
  return snapshot;
}

} // namespace certkeeper::reconcile
