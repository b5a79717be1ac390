#include "search.hpp"

#include "model.hpp"

#include <algorithm>
#include <deque>

namespace certkeeper::model {
namespace {

/// A set of hashes in 8 to 32 bytes each; `std::unordered_set` takes several times the memory and the time.
class Visited {
public:
  bool insert(std::uint64_t hash) {
    if (4 * size_ >= 3 * slots_.size()) {
      for (const auto old : std::exchange(slots_, std::vector<std::uint64_t>(2 * slots_.size()))) {
        slotOf(old) = old;
      }
    }
    const bool added = std::exchange(slotOf(hash), hash) != hash;
    size_ += added ? 1 : 0;
    return added;
  }

private:
  std::uint64_t& slotOf(std::uint64_t hash) {
    auto index = hash & (slots_.size() - 1);
    while (slots_[index] != 0 && slots_[index] != hash) {
      index = (index + 1) & (slots_.size() - 1);
    }
    return slots_[index];
  }

  std::vector<std::uint64_t> slots_ = std::vector<std::uint64_t>(1024);
  std::size_t size_ = 0;
};

/// How a state was first reached.
struct Arrival {
  std::uint32_t from = 0;
  Move move;
};

std::vector<std::string> replay(Model& model, const std::deque<Arrival>& arrivals, Arrival last) {
  std::vector<Move> moves{last.move};
  for (auto index = last.from; index != 0; index = arrivals[index].from) {
    moves.push_back(arrivals[index].move);
  }
  std::ranges::reverse(moves);
  std::vector<std::string> trace;
  auto world = model.start();
  for (const auto move : moves) {
    try {
      model.apply(world, move);
      model.checkSafety(world);
      trace.push_back(fmt::format("{:<36}{}", describe(move), describe(world.cluster)));
    } catch (const Violation&) {
      trace.push_back(describe(move));
    }
  }
  return trace;
}

/// Any pass may run to its end, so every state leads to one of these.
bool betweenPasses(const World& world) { return world.replicas[0].read == 0 && world.replicas[1].read == 0; }

/// Without what matters only to further faults, many states have the same future.
World leftAlone(World world) {
  auto& cluster = world.cluster;
  cluster.budget = {};
  cluster.backup = {};
  cluster.backedUp = cluster.damaged = cluster.unwritable = cluster.requestsMade = 0;
  return world;
}

} // namespace

Outcome explore(const Scenario& scenario) {
  Model model(scenario);
  const auto moves = model.moves();
  Visited visited;
  Visited live;
  std::deque<World> frontier{model.start()};
  std::deque<Arrival> arrivals(1);
  visited.insert(identity(frontier.front()));
  for (std::uint32_t from = 0; !frontier.empty(); ++from, frontier.pop_front()) {
    for (const auto move : moves) {
      auto world = frontier.front();
      std::string_view stage;
      try {
        if (!model.apply(world, move)) {
          continue;
        }
        model.checkSafety(world);
        if (!visited.insert(identity(world))) {
          continue;
        }
        // With a rule disabled, only a failed call counts as a counterexample.
        if (betweenPasses(world) && scenario.disabled == Disabled::Nothing && live.insert(identity(leftAlone(world)))) {
          stage = "left alone from there, ";
          model.checkLiveness(leftAlone(world));
        }
      } catch (const Violation& violation) {
        return {arrivals.size(), fmt::format("{}{}", stage, violation.what()), replay(model, arrivals, {from, move}),
                dynamic_cast<const FailedCall*>(&violation) != nullptr};
      }
      frontier.push_back(world);
      arrivals.push_back({from, move});
    }
  }
  return {arrivals.size()};
}

} // namespace certkeeper::model
