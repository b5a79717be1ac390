#pragma once

#include "rotation/ca_state.hpp"

namespace certkeeper::rotation {

/// Sets `phase`, `switchAt` and `holdouts` from the rest of the state.
void findPhase(CaState& state);

/// When a root may replace one that works until `end` (rules 1 and 4). With `forced`, no target holds that up.
[[nodiscard]] Deadline whenTrusted(const CaState& state, const Trust& trust, WallTime end, bool forced);

} // namespace certkeeper::rotation
