#include "base/text.hpp"
#include "search.hpp"

#include <fmt/core.h>

#include <cstdio>
#include <fstream>
#include <map>

namespace certkeeper::model {
namespace {

constexpr auto usage = R"(usage: model_check FILE, with a scenario on each line
       model_check [faults=N] [crashes=N] [pauses=N] [stalls=N] [from=N] [ticks=N] [delay=1|2] [targets=1|2]
                   [retire-after=N] [users-ca=1] [requests-only=1] [without-rule=1|2|3|5]
255 pauses or stalls means any number.
)";

std::optional<Scenario> parseScenario(const std::vector<std::string>& arguments) {
  std::map<std::string, std::uint8_t> values{
      {"from", 0},  {"faults", 0},  {"crashes", 0},      {"pauses", 0},   {"stalls", 0},        {"ticks", 6},
      {"delay", 1}, {"targets", 1}, {"retire-after", 0}, {"users-ca", 0}, {"requests-only", 0}, {"without-rule", 0}};
  for (const auto& argument : arguments) {
    const auto parts = split(argument, '=');
    const auto value = parts.size() == 2 ? parseUnsigned(parts[1]) : std::nullopt;
    if (!value || *value > Budget::unlimited || !values.contains(parts[0])) {
      return std::nullopt;
    }
    values[parts[0]] = static_cast<std::uint8_t>(*value);
  }
  const auto within = [&values](const char* name, int least, int most) {
    return least <= values[name] && values[name] <= most;
  };
  if (!within("delay", 1, maxDelay) || !within("targets", 1, maxTargets) || !within("faults", 0, 4) ||
      !within("from", 0, 16) || !within("ticks", 0, 16) || !within("retire-after", 0, 16) ||
      !within("without-rule", 0, 5) || values["without-rule"] == 4) {
    return std::nullopt;
  }
  return Scenario{.name = join(arguments, " "),
                  .budget = {values["faults"], values["crashes"], values["pauses"], values["stalls"]},
                  .from = values["from"],
                  .horizon = static_cast<Tick>(values["from"] + values["ticks"]),
                  .delay = values["delay"],
                  .targets = values["targets"],
                  .retireAfter = values["retire-after"],
                  .usersCa = values["users-ca"] != 0,
                  .requestsOnly = values["requests-only"] != 0,
                  .disabled = static_cast<Disabled>(values["without-rule"])};
}

/// With every rule in force the promise must hold, and with one disabled a call must fail.
bool check(const Scenario& scenario, std::size_t& states) {
  const auto outcome = explore(scenario);
  const bool holds = outcome.violation.empty();
  const bool expected = scenario.disabled == Disabled::Nothing ? holds : outcome.failsCall;
  states += outcome.states;
  fmt::print("{:<4} {:>9} states  {}\n", expected ? "ok" : "FAIL", outcome.states, scenario.name);
  if (!holds) {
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
