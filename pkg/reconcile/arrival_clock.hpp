#pragma once

#include "rotation/observed.hpp"

namespace certkeeper::reconcile {

/// Times how long this process has known of each root that has yet to sign our leaf, and how long the TLS Secret has
/// held it. A restart can only make a wait longer. At rest it remembers nothing.
class ArrivalClock {
public:
  /// Call this before each plan. `tlsUid` tells a re-created TLS Secret from the one that was timed.
  [[nodiscard]] std::map<rotation::Fingerprint, rotation::Arrival> see(const rotation::Observed& facts,
                                                                       const std::string& tlsUid, MonotonicTime now);

  [[nodiscard]] auto fields() { return std::tie(timed_); }

private:
  struct Timed {
    rotation::Fingerprint root;
    /// Bounded targets count their time from here, so it moves on until each has had a first attempt. Writing a
    /// thousand of them may take longer than the bound.
    MonotonicTime seenAt;
    std::set<std::string> unattempted;
    /// The TLS Secret that holds it, if one does, and since when.
    std::string heldBy;
    MonotonicTime heldSince;
  };

  std::vector<Timed> timed_;
};

} // namespace certkeeper::reconcile
