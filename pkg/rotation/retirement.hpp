#pragma once

#include "rotation/ca_state.hpp"

namespace certkeeper::rotation {

// Rules 2 and 3: when a CA leaves the bundle.

/// When the last leaf expires that was signed under a CA which no longer signs.
[[nodiscard]] WallTime lastLeafEnd(const CaRecord& record);

/// Marks the CAs whose time has come as retired, forgets those that have expired, and fills in `bundle` and `heldBy`.
void retire(CaState& state);

/// Whether an early retirement also removes this unknown CA from the targets.
[[nodiscard]] bool isSwept(const CaState& state, const TrustedCa& unknown);

/// Whether a retired CA may stay in this target, since somebody keeps putting it back and it was not retired early.
[[nodiscard]] bool isTolerated(const CaState& state, const Target& target, const Fingerprint& root);

struct RetirementSchedule : Findings {
  /// When each CA that no longer signs leaves the bundle.
  std::map<Fingerprint, WallTime> times;
  bool awaitsProbes = false;
  /// A CA stays past its own time, since a server or another certificate needs it.
  bool overdue = false;
};

[[nodiscard]] RetirementSchedule scheduleRetirements(const CaState& state);

} // namespace certkeeper::rotation
