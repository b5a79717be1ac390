#pragma once

#include "cli/status/inspection.hpp"

/// Predicts a rotation by running the controller's planner ahead of time, on a copy of the facts. It does no I/O.
namespace certkeeper::status {

struct Forecast {
  enum class Ending { Finishes, Stalls, Unknown };

  struct Event {
    WallTime at;
    /// Words that the names of the objects follow.
    std::string action;
    std::vector<std::string> objects;
  };

  std::vector<Event> events;
  /// What the times do not account for.
  std::vector<std::string> notes;
  Ending ending = Ending::Finishes;
};

/// Assumes that the controller runs, and that its writes succeed.
[[nodiscard]] Forecast forecastOf(const Inspection& inspection, rotation::Request request);

} // namespace certkeeper::status
