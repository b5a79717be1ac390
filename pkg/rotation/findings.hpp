#pragma once

#include "base/time.hpp"

#include <string>
#include <vector>

namespace certkeeper::rotation {

/// A time at which the plan changes although no object does.
struct Deadline {
  /// Of two at the same time, the one that is listed first is reported.
  enum class Event { RenewCa, RenewLeaf, Switch, ForcedSwitch, Retire, Expire, Review };

  WallTime at{};
  Event event = Event::Review;

  auto operator<=>(const Deadline&) const = default;
};

/// Something that the user should know. Its text stays the same for as long as it holds, so that it is logged once.
struct Notice {
  enum class Severity {
    Info,
    Warning,
    /// The certificate is not as it should be, but that may pass.
    Problem,
    /// The certificate is not as it should be until a person acts.
    Lasting,
  };
  enum class Phase { Ca, Trust, Leaf };

  Severity severity = Severity::Info;
  Phase phase = Phase::Ca;
  /// In CamelCase, since it becomes the reason of an Event.
  std::string code;
  std::string message;
  /// It is logged and shown in the status, but raises no Event.
  bool quiet = false;

  auto operator<=>(const Notice&) const = default;
};

/// What a part of the planner reports besides a write. Deadlines that have passed are ignored.
struct Findings {
  std::vector<Deadline> deadlines;
  std::vector<Notice> notices;

  void expect(WallTime at, Deadline::Event event = Deadline::Event::Review) { deadlines.push_back({at, event}); }
};

struct TargetVerdict {
  bool inSync = false;
  bool trustsLeaf = false;
};

/// When the CA or the leaf in use expires, and when it is due.
struct Lifetime {
  WallTime notAfter{};
  /// For one that is not ours to renew, this is when warnings start.
  WallTime renewAt{};
  bool external = false;
};

} // namespace certkeeper::rotation
