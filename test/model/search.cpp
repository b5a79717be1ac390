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

std::string traceLine(std::string_view event, const World& world) {
  return fmt::format("{:<44}{}", event, describe(world.cluster));
}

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
      trace.push_back(traceLine(describe(move, world), world));
    } catch (const Violation&) {
      trace.push_back(describe(move, world));
    }
  }
  return trace;
}

/// Any pass may run to its end, so every state leads to one of these.
bool betweenPasses(const World& world) {
  return std::ranges::all_of(world.replicas(), [](const Replica& replica) { return replica.read == 0; });
}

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
      if (!model.mayApply(frontier.front(), move)) {
        continue;
      }
      auto world = frontier.front();
      std::optional<World> undisturbed;
      try {
        if (!model.apply(world, move)) {
          continue;
        }
        model.checkSafety(world);
        if (!visited.insert(identity(world))) {
          continue;
        }
        // A control must end in the breach that it names, and not in a side effect.
        if (betweenPasses(world) && scenario.expected == Breach::None && live.insert(identity(leftAlone(world)))) {
          undisturbed = leftAlone(world);
          model.checkLiveness(*undisturbed);
        }
      } catch (const Violation& violation) {
        auto trace = replay(model, arrivals, {from, move});
        if (undisturbed) {
          trace.push_back(traceLine("the replicas are left alone", *undisturbed));
        }
        return {arrivals.size(), violation.what(), std::move(trace), violation.breach};
      }
      frontier.push_back(world);
      arrivals.push_back({from, move});
    }
  }
  return {arrivals.size()};
}

} // namespace certkeeper::model
