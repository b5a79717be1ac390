#pragma once

#include "rotation/ca_state.hpp"

namespace certkeeper::rotation {

/// Sets `phase`, `switchAt` and `trust` from the rest of the state.
void findPhase(CaState& state);

/// How our targets and our own TLS Secret stand toward this root.
[[nodiscard]] Trust trustOfOwnHolders(const CaState& state, const Fingerprint& root);

/// When a root may replace one that works until `end` (rules 1 and 4). With `forced`, no target holds that up.
[[nodiscard]] Deadline whenTrusted(const CaState& state, const Trust& trust, WallTime end, bool forced);

} // namespace certkeeper::rotation
