#pragma once

#include "cli/status/inspection.hpp"

/// The decisions of `rotate`. They do no I/O.
namespace certkeeper::status {

/// Fails, with a remedy, if the controller would refuse a request of this kind.
[[nodiscard]] Result<> checkRotatable(const Inspection& inspection, rotation::Request::Kind kind);

struct Progress {
  enum class State {
    /// The controller could handle the request, but has not.
    Pending,
    /// The controller has work to do. This time counts against `--timeout`.
    Working,
    /// The controller waits out a planned delay, which does not count against `--timeout`.
    Waiting,
    /// No controller can handle the request until a person acts.
    Blocked,
    Done,
  };

  State state = State::Pending;
  /// It is printed whenever it changes, so it must not hold a countdown.
  std::string text;
  /// When the planned delay ends, if that is known.
  std::optional<WallTime> until;
};

[[nodiscard]] Progress progressOf(const Inspection& inspection, const rotation::Request& request);

} // namespace certkeeper::status
