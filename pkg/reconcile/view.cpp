#include "reconcile/view.hpp"

#include <algorithm>

namespace certkeeper::reconcile {

secrets::Snapshot View::snapshot(const TrustClock& clock, MonotonicTime now) const {
  const auto viewOf = [](const Cached<StoredSecret>& secret) {
    return secrets::SecretView{secret.value ? &secret.value->content : nullptr, secret.unreadable};
  };
  secrets::Snapshot snapshot{.ca = viewOf(ca), .tls = viewOf(tls)};
  for (const auto& [name, secret] : passwords) {
    snapshot.passwords.emplace(name, viewOf(secret));
  }
  const auto targetViewOf = [&clock, now](const NamedTarget& named) {
    const auto& target = named.second;
    return secrets::TargetView{
        .name = named.first,
        .configs = target.unreadable.empty() ? &target.value->configs : nullptr,
        .unreadable = target.unreadable,
        .heldFor = [&clock, &named, now](const auto& config,
                                         const auto& root) { return clock.heldFor(named.first, config, root, now); },
        .certificates = target.value ? target.value->certificates.size() : 0,
        .borrowed = target.value && target.value->borrowed};
  };
  std::ranges::transform(targets, std::back_inserter(snapshot.targets), targetViewOf);
  std::ranges::transform(callers, std::back_inserter(snapshot.callers), targetViewOf);
  return snapshot;
}

} // namespace certkeeper::reconcile
