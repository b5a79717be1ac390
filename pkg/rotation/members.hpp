#pragma once

#include "base/interned.hpp"
#include "rotation/history.hpp"

#include <vector>

namespace certkeeper::rotation {

/// A root from which servers may still present one member's leaves.
struct RootInUse {
  Interned root;
  /// Empty while the member's stored leaf is from it.
  std::optional<WallTime> switchedAt;
  /// When the last of those leaves expires.
  WallTime leavesUntil{};

  bool operator==(const RootInUse&) const = default;
};

/// What a certificate tells the others that share its CA. Its holders are its targets and its own `ca.crt`.
/// Thousands of members name the same few roots, so the fingerprints are interned.
struct Member {
  /// False until it has been reconciled. Only `foreign` and `joinedAt` are set before that.
  bool reported = false;
  /// It is not in the CA's namespace, so it can delay the others only for a limited time.
  bool foreign = false;
  /// It is foreign, and under an intermediate CA in its own namespace, which may never pass on a new root.
  bool underOwnIntermediate = false;
  /// When this process learned that it uses the CA.
  MonotonicTime joinedAt{};

  /// The root of its stored leaf, if that is usable.
  Interned leafRoot;
  std::vector<RootInUse> rootsInUse;

  /// The root that it is to switch to, and when it first saw that root. Empty if it has switched.
  Interned nextRoot;
  MonotonicTime sawNextRootAt{};
  /// Since when all its holders have had `nextRoot`, and its propagation delay.
  std::optional<MonotonicTime> trustedSince;
  Duration delay{};
  /// A holder that lacks `nextRoot` and cannot be given it.
  Interned holdout;

  bool operator==(const Member&) const = default;
};

/// The certificates that share one CA, by `namespace/name`.
using Members = std::map<Interned, Member, std::less<>>;

} // namespace certkeeper::rotation
