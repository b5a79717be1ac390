#pragma once

#include "rotation/ca_state.hpp"

namespace certkeeper::rotation {

// The rules for a CA that several certificates share. One member at most owns the CA, and rotates it. The others learn
// of a rotation from the CA Secret, and, if one process keeps them, of each other from `Observed::members`.

/// Puts every root of the owner's bundle in our history, since other members' leaves may be from any of them.
void copyOwnersRoots(CaState& state);
/// The options of a shared CA's rotation, such as an early retirement for a leaked key, apply to all that sign with it.
void inheritRequests(CaState& state);

/// Whether the CA's owner has staged this root and has not switched to it yet.
[[nodiscard]] bool awaitsOwner(const CaState& state, const Fingerprint& root);
/// Whether other members have leaves, or have yet to report, and no leaf is known to be from this root.
[[nodiscard]] bool membersUseOtherRoot(const CaState& state, const Fingerprint& root);
/// Adds the other members' holders to `trust`.
void addMembers(const CaState& state, const Fingerprint& root, Trust& trust);

/// Until when the other members need this root. `grace` is set for an early retirement, and counts from their switch.
[[nodiscard]] WallTime membersNeedUntil(const CaState& state, const Fingerprint& root, std::optional<Duration> grace);

/// The write that tells the CA's owner how long our leaves last, unless its history covers them. `leaf` is the one that
/// we are about to store.
[[nodiscard]] std::optional<WriteCa> planNoticeToOwner(const CaState& state, const std::optional<NewLeaf>& leaf);

/// What the other members need to know of us. Empty if we do not sign with the CA.
[[nodiscard]] std::optional<Member> describeAsMember(const CaState& state);

} // namespace certkeeper::rotation
