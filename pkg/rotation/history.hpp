#pragma once

#include "base/time.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <string>

namespace certkeeper::rotation {

/// The SHA-256 of a certificate, in hex.
using Fingerprint = std::string;

template <class T>
[[nodiscard]] std::optional<T> lesserOfThoseSet(const std::optional<T>& left, const std::optional<T>& right) {
  return left && right ? std::min(left, right) : std::max(left, right);
}

/// The history of one root CA, from its first appearance until it expires. A switch is the moment at which the stored
/// leaf starts to come from another CA.
struct CaRecord {
  WallTime addedAt{};
  WallTime notAfter{};
  /// The longest validity of any leaf that we may have signed under it.
  Duration longestLeaf{};
  /// When the leaves that others signed under it expire.
  std::optional<WallTime> leavesUntil;
  /// The time of the switch to this CA, and of the switch away from it.
  std::optional<WallTime> activeSince;
  std::optional<WallTime> switchedAt;
  /// An early retirement, set at the switch from its successor's `retiresOthersAfter`.
  std::optional<WallTime> retireBy;
  /// It is out of the bundle, and is removed from any target that it returns to.
  bool retired = false;
  /// It retires even if a server still presents a leaf from it.
  bool forcedOut = false;
  /// The options `retire-after` and `force` of the request that made this CA.
  std::optional<Duration> retiresOthersAfter;
  bool forcesSwitch = false;
  /// An early retirement also removes unknown CAs from the targets. That is done for the switch to this CA.
  bool swept = false;

  auto operator<=>(const CaRecord&) const = default;
};

/// What must survive a restart. Both Secrets hold a copy, so that either may be lost.
struct CaHistory {
  std::map<Fingerprint, CaRecord> records;
  /// When each rotation request was honoured, by its `Request::id`.
  std::map<std::string, WallTime> requests;

  /// Each field only ever moves one way, so copies of any age merge, in any order, to the same result.
  void merge(const CaHistory& other);
  /// Records that the stored leaf is from `root`, and that no other CA signs any more.
  void recordSwitch(const Fingerprint& root, WallTime now);
  [[nodiscard]] const CaRecord* find(const Fingerprint& root) const;

  bool operator==(const CaHistory&) const = default;
};

} // namespace certkeeper::rotation
