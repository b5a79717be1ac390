#pragma once

#include "cli/status/inspection.hpp"

/// The decisions of `rotate`. They do no I/O.
namespace certkeeper::status {

/// Fails, with a remedy, if the controller would refuse a request of this kind.
[[nodiscard]] Result<> checkRotatable(const Inspection& inspection, rotation::Request::Kind kind);

struct Progress {
  enum class State {
    Pending,
    /// The controller has work to do, or is blocked. This time counts against `--timeout`.
    Working,
    /// The controller waits out a planned delay, which does not count against `--timeout`.
    Waiting,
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
