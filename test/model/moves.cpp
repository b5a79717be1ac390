#include "model.hpp"

#include <algorithm>

namespace certkeeper::model {
namespace {

using Kind = Move::Kind;

bool spend(std::uint8_t& left) {
  if (left == 0) {
    return false;
  }
  left -= left == Budget::unlimited ? 0 : 1;
  return true;
}

} // namespace

World Model::start() {
  World world{.processes = scenario_.replicas, .certificates = static_cast<std::uint8_t>(scenario_.shared() ? 2 : 1)};
  for (auto& replica : world.replicas()) {
    replica.view.certificate = static_cast<Certificate>(world.indexOf(replica) % world.certificates);
  }
  auto& cluster = world.cluster;
  cluster.budget = scenario_.budget;
  cluster.unwritten = only(TlsSecret) | scenario_.holdersOf(Member);
  cluster.memberExists = scenario_.shared() && !scenario_.joins;
  for (std::size_t index = 0; index < scenario_.targets; ++index) {
    cluster.objects.targets[index].exists = true;
  }
  if (scenario_.usersCa) {
    cluster.objects.ca = {.keeper = Keeper::User, .signer = ++cluster.casMade};
  }
  while (cluster.now < scenario_.from) {
    runToRest(world);
    advance(world);
    checkSafety(world);
  }
  return world;
}

std::vector<Move> Model::moves() const {
  std::vector<Move> moves{{Kind::PassTime}, {Kind::Join}};
  const int certificates = scenario_.shared() ? 2 : 1;
  for (int index = 0; index < scenario_.replicas * certificates; ++index) {
    const auto replica = static_cast<std::uint8_t>(index);
    for (const auto kind : {Kind::Plan, Kind::Write, Kind::WriteAndLoseReply, Kind::Crash}) {
      moves.push_back({kind, replica});
    }
    for (const auto object : allObjects) {
      if (has(scenario_.readBy(static_cast<Certificate>(index % certificates)), object)) {
        moves.push_back({Kind::Read, replica, only(object)});
      }
    }
  }
  addFaults(moves);
  return moves;
}

void Model::advance(World& world) const {
  auto& cluster = world.cluster;
  const int limit = scenario_.longestDelay();
  // Only the bound counts from a root's arrival, and states that differ in nothing else are better merged.
  const bool hasBound = scenario_.shared() || scenario_.gate == rotation::Gate::Bounded;
  ++cluster.now;
  for (const auto object : holders) {
    auto& holder = cluster.holder(object);
    holder.age(limit);
    if (!has(cluster.unwritable, object) && holder.ticksOf(cluster.objects.ca.signer) >= limit) {
      cluster.recovering &= ~only(object);
    }
  }
  for (auto& replica : world.replicas()) {
    auto& view = replica.view;
    std::ranges::for_each(view.objects.targets, [limit](Holder& target) { target.age(limit); });
    view.inOwnBundle.age(limit);
    view.arrived.age(hasBound ? 2 * limit : 0);
  }
  for (auto& ends : cluster.servedUntil) {
    std::ranges::replace_if(ends, [&cluster](Tick until) { return until <= cluster.now; }, 0);
  }
}

bool Model::tick(World& world) {
  const auto before = identity(world);
  std::array<const Decision*, 2 * maxProcesses> atRest{};
  for (const auto& replica : world.replicas()) {
    if (replica.read == 0 && world.hasStarted(replica)) {
      auto after = world;
      const auto& decision = runPass(after, after.slots[world.indexOf(replica)]);
      atRest[world.indexOf(replica)] = identity(after) == before ? &decision : nullptr;
    }
  }
  // An operator has caught up once both of its certificates have.
  const bool inPairs = scenario_.sharing == Sharing::Operator && world.cluster.memberExists;
  const auto counts = [&](std::size_t index) {
    return atRest[index] != nullptr && (!inPairs || atRest[index ^ 1U] != nullptr);
  };
  std::array kept{false, !world.cluster.memberExists};
  for (const auto& replica : world.replicas()) {
    kept[replica.view.certificate] |= counts(world.indexOf(replica));
  }
  const bool caughtUp = kept[Owner] && kept[Member];
  for (const auto& replica : world.replicas()) {
    if (caughtUp && counts(world.indexOf(replica))) {
      checkRest(world, replica, *atRest[world.indexOf(replica)]);
    }
  }
  if (caughtUp) {
    checkBound(world.cluster);
  }
  advance(world);
  return caughtUp || spend(world.cluster.budget.stalls);
}

bool Model::mayApply(const World& world, Move move) const {
  const auto& [cluster, replica] = std::tie(world.cluster, world.slots[move.replica]);
  const bool ofReplica = move.kind < Kind::PassTime;
  const auto isPaused = [&](const Replica& each) { return each.running && (!ofReplica || &each != &replica); };
  if ((ofReplica && !world.hasStarted(replica)) ||
      (cluster.budget.pauses == 0 && std::ranges::any_of(world.replicas(), isPaused))) {
    return false;
  }
  switch (move.kind) {
  // Without a pause to follow, a read is the same as the reads of a plan.
  case Kind::Read: return (replica.read & move.objects) == 0 && cluster.budget.pauses > 0;
  case Kind::Plan: return replica.pending.object == NoObject;
  case Kind::Write:
  case Kind::WriteAndLoseReply: return replica.pending.object != NoObject;
  case Kind::Crash: return cluster.budget.crashes > 0;
  case Kind::PassTime: return cluster.now < scenario_.from + scenario_.ticks;
  case Kind::Join: return scenario_.shared() && !cluster.memberExists;
  default: return cluster.budget.faults > 0 || !costsFault(move);
  }
}

bool Model::apply(World& world, Move move) {
  auto& budget = world.cluster.budget;
  auto& actor = world.slots[move.replica];
  const bool ofReplica = move.kind < Kind::PassTime;
  for (auto& replica : world.replicas()) {
    if (std::exchange(replica.running, false) && (!ofReplica || &replica != &actor)) {
      spend(budget.pauses);
    }
  }
  if (move.kind == Kind::Crash) {
    spend(budget.crashes);
  } else if (costsFault(move)) {
    spend(budget.faults);
  }
  if (!ofReplica) {
    return move.kind == Kind::PassTime ? tick(world) : inflict(world, move);
  }
  act(world, move);
  actor.running = actor.read != 0 && budget.pauses != Budget::unlimited;
  return true;
}

} // namespace certkeeper::model
