#pragma once

#include "scenario.hpp"

#include <vector>

namespace certkeeper::model {

struct Outcome {
  std::size_t states = 0;
  /// Empty if the promise holds in every state.
  std::string violation;
  /// A shortest way to the violation, a line for each move.
  std::vector<std::string> trace;
  Breach breach = Breach::None;
};

/// Visits every state of the scenario, breadth first, until one breaks the promise.
[[nodiscard]] Outcome explore(const Scenario& scenario);

} // namespace certkeeper::model
