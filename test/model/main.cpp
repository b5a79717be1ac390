#include "base/text.hpp"
#include "search.hpp"

#include <fmt/core.h>

#include <cstdio>
#include <fstream>

namespace certkeeper::model {
namespace {

constexpr auto usage = R"(usage: model_check FILE, with a scenario on each line
       model_check NAME=VALUE..., such as: from=4 ticks=2 faults=1 member=operator
docs/guarantees.md lists the names.
)";

bool check(const Scenario& scenario, std::size_t& states) {
  const auto outcome = explore(scenario);
  const bool expected = outcome.breach == scenario.expected;
  states += outcome.states;
  fmt::print("{:<4} {:>9} states  {}\n", expected ? "ok" : "FAIL", outcome.states, scenario.name);
  if (outcome.breach != Breach::None) {
    fmt::print("       counterexample: {}\n         {}\n", outcome.violation, join(outcome.trace, "\n         "));
  }
  std::fflush(stdout);
  return expected;
}

std::vector<std::string> scenarioLines(const std::vector<std::string>& arguments) {
  std::vector<std::string> lines;
  std::ifstream file(arguments.size() == 1 ? arguments.front() : "");
  for (std::string line; std::getline(file, line);) {
    if (!trim(line).empty() && !line.starts_with('#')) {
      lines.emplace_back(trim(line));
    }
  }
  return lines.empty() ? std::vector{join(arguments, " ")} : lines;
}

int run(const std::vector<std::string>& arguments) {
  bool passed = true;
  std::size_t states = 0;
  for (const auto& line : scenarioLines(arguments)) {
    const auto scenario = parseScenario(split(line, ' '));
    if (!scenario || line.empty()) {
      fmt::print(stderr, usage);
      return 2;
    }
    passed = check(*scenario, states) && passed;
  }
  fmt::print("{} states in all\n", states);
  return passed ? 0 : 1;
}

} // namespace
} // namespace certkeeper::model

int main(int argc, char** argv) { return certkeeper::model::run({argv + 1, argv + argc}); }
