#pragma once

#include "reconcile/objects.hpp"

namespace certkeeper::reconcile {

/// Times how long each CA has been in each target, from when this process saw it arrive. No other machine's clock is
/// involved, and a restart can only make a wait longer.
class TrustClock {
public:
  /// Call this for each change to a target. Null stands for absent.
  void see(const targets::Name& name, const StoredTarget* before, const StoredTarget* after, MonotonicTime now);

  /// Call this after a change that came from a list or a live read, which skip versions. A ConfigMap has no
  /// `generation` that would show whether they did, so its CAs count as having arrived just now.
  void mayHaveMissed(const targets::Name& name, const StoredTarget* target, MonotonicTime now);
  [[nodiscard]] Duration heldFor(const targets::Name& name, const targets::ClientConfig& config,
                                 const rotation::Fingerprint& root, MonotonicTime now) const;

private:
  /// The key is the webhook's name and the root.
  using Arrivals = std::map<std::pair<std::string, rotation::Fingerprint>, MonotonicTime>;
  std::map<targets::Name, Arrivals> arrivals_;
};

} // namespace certkeeper::reconcile
