#include "scenario.hpp"

#include "base/text.hpp"

#include <functional>
#include <map>

namespace certkeeper::model {
namespace {

/// Stores a value, or returns false.
using Setter = std::function<bool(const std::string&)>;

template <class T>
Setter number(T& field, unsigned least, unsigned most) {
  return [&field, least, most](const std::string& text) {
    const auto value = parseUnsigned(text);
    field = static_cast<T>(value.value_or(0));
    return value && least <= *value && *value <= most;
  };
}

/// The names are in the order of the enumeration.
template <class T>
Setter choice(T& field, std::vector<std::string> names) {
  return [&field, names = std::move(names)](const std::string& text) {
    const auto found = std::ranges::find(names, text);
    if (found != names.end()) {
      field = static_cast<T>(found - names.begin());
    }
    return found != names.end();
  };
}

std::map<std::string, Setter> settersOf(Scenario& it) {
  return {{"from", number(it.from, 0, 16)},
          {"ticks", number(it.ticks, 0, 16)},
          {"faults", number(it.budget.faults, 0, 4)},
          {"crashes", number(it.budget.crashes, 0, Budget::unlimited)},
          {"pauses", number(it.budget.pauses, 0, Budget::unlimited)},
          {"stalls", number(it.budget.stalls, 0, Budget::unlimited)},
          {"replicas", number(it.replicas, 1, maxProcesses)},
          {"delay", number(it.delay, 1, maxDelay)},
          {"targets", number(it.targets, 0, maxTargets)},
          {"gate", choice(it.gate, {"required", "bounded", "none"})},
          {"retire-after", number(it.retireAfter, 0, 16)},
          {"users-ca", number(it.usersCa, 0, 1)},
          {"self-signed", number(it.selfSigned, 0, 1)},
          {"requests-only", number(it.requestsOnly, 0, 1)},
          {"member", choice(it.sharing, {"none", "operator", "run"})},
          {"foreign", number(it.foreign, 0, 1)},
          {"joins", number(it.joins, 0, 1)},
          {"member-delay", number(it.memberDelay, 1, maxDelay)},
          {"member-validity", number(it.memberValidity, 3, 16)},
          {"hostile", number(it.hostile, 0, 1)},
          {"most-writes", number(it.mostWrites, 1, 16)},
          {"without", choice(it.disabled, {"nothing", "trust-first", "retire-last", "unknown-cas", "last-chance",
                                           "fresh-reads", "own-bundle", "bounded-wait", "bound", "reports",
                                           "roots-in-use", "commit", "previous-key", "owners-roots", "notice"})},
          {"expect", choice(it.expected, {"nothing", "failed-call", "expired-leaf", "late-switch", "extra-write"})}};
}

} // namespace

std::optional<Scenario> parseScenario(const std::vector<std::string>& words) {
  Scenario scenario{.name = join(words, " ")};
  const auto setters = settersOf(scenario);
  for (const auto& word : words) {
    const auto parts = split(word, '=');
    if (parts.size() != 2 || !setters.contains(parts[0]) || !setters.at(parts[0])(parts[1])) {
      return std::nullopt;
    }
  }
  if (scenario.disabled != Disabled::Nothing && scenario.expected == Breach::None) {
    scenario.expected = Breach::FailedCall;
  }
  return scenario;
}

} // namespace certkeeper::model
