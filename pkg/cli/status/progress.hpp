#pragma once

#include "cli/status/inspection.hpp"

/// The decisions of `rotate`. They do no I/O.
namespace certkeeper::status {

/// Why a controller would not honour a request of this kind, and what to do instead.
[[nodiscard]] Result<> checkRotatable(const Inspection& inspection, rotation::Request::Kind kind);

struct Progress {
  enum class State {
    Pending,
    /// The controller has something to do, or something is in its way.
    Working,
    /// For a time that the planner has set.
    Waiting,
    Done,
  };

  State state = State::Pending;
  /// The same for as long as the step lasts.
  std::string text;
  /// The end of a wait.
  std::optional<WallTime> until;
};

[[nodiscard]] Progress progressOf(const Inspection& inspection, const rotation::Request& request);

} // namespace certkeeper::status
