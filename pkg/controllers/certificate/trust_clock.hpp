#pragma once

#include "controllers/certificate/objects.hpp"

namespace certkeeper::controllers {

/// Times how long each CA has been in each target, from when this process saw it arrive. No other machine's clock is
/// involved, and a restart can only make a wait longer.
class TrustClock {
public:
  /// Call it for each change to a target; null stands for absent.
  void see(const rotation::TargetName& name, const StoredTarget* before, const StoredTarget* after, MonotonicTime now);

  [[nodiscard]] Duration heldFor(const rotation::TargetName& name, const rotation::Endpoint& endpoint,
                                 const rotation::Fingerprint& root, MonotonicTime now) const;

private:
  /// By endpoint and root.
  using Arrivals = std::map<std::pair<std::string, rotation::Fingerprint>, MonotonicTime>;
  std::map<rotation::TargetName, Arrivals> arrivals_;
};

} // namespace certkeeper::controllers
