#pragma once

#include "base/time.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <string>

namespace certkeeper::rotation {

/// Identifies a certificate.
using Fingerprint = std::string;

template <class T>
[[nodiscard]] std::optional<T> lesserOfThoseSet(const std::optional<T>& left, const std::optional<T>& right) {
  return left && right ? std::min(left, right) : std::max(left, right);
}

/// The history of one root CA, from its first appearance until it expires.
struct CaRecord {
  WallTime addedAt{};
  WallTime notAfter{};
  /// The longest validity with which we may have signed under it.
  Duration longestLeaf{};
  /// The end of the leaves that others signed under it.
  std::optional<WallTime> leavesUntil;

  /// The switch to it.
  std::optional<WallTime> activeSince;
  /// The switch away from it.
  std::optional<WallTime> switchedAt;
  /// Set at the switch, from its successor's `retiresOthersAfter`.
  std::optional<WallTime> retireBy;
  /// It is out of the bundle, and is removed from any target that it returns to.
  bool retired = false;
  /// It retires even if a server depends on it.
  bool forcedOut = false;

  /// Asked for by the request that made it.
  std::optional<Duration> retiresOthersAfter;
  bool forcesSwitch = false;
  /// The unknown CAs that its switch retires are gone.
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
  [[nodiscard]] const CaRecord* find(const Fingerprint& root) const;

  bool operator==(const CaHistory&) const = default;
};

} // namespace certkeeper::rotation
