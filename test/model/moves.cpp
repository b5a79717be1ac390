#include "model.hpp"

#include <algorithm>
#include <bit>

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

void addReplicaMoves(std::vector<Move>& moves, const std::vector<ObjectSet>& objects) {
  for (const std::uint8_t replica : {0, 1}) {
    for (const auto kind : {Kind::Plan, Kind::Write, Kind::WriteAndLoseReply, Kind::Crash}) {
      moves.push_back({kind, replica});
    }
    for (const auto object : objects) {
      moves.push_back({Kind::Read, replica, object});
    }
  }
}

} // namespace

World Model::start() {
  World world;
  auto& cluster = world.cluster;
  cluster.budget = scenario_.budget;
  for (std::size_t index = 0; index < scenario_.targets; ++index) {
    cluster.objects.targets[index].exists = true;
  }
  if (scenario_.usersCa) {
    cluster.objects.ca = {.holder = Holder::User, .signer = ++cluster.casMade};
  }
  while (cluster.now < scenario_.from) {
    runPass(world, world.replicas[0]);
    runPass(world, world.replicas[1]);
    advance(world);
    checkSafety(world);
  }
  return world;
}

std::vector<Move> Model::moves() const {
  std::vector<Move> moves{{Kind::PassTime}};
  const auto add = [&moves](std::initializer_list<Kind> kinds, ObjectSet objects) {
    for (const auto kind : kinds) {
      moves.push_back({kind, 0, objects});
    }
  };
  std::vector<ObjectSet> objects{only(TlsSecret), only(CaSecret), only(FirstTarget), only(SecondTarget)};
  objects.resize(2 + scenario_.targets);
  addReplicaMoves(moves, objects);
  add({Kind::Request}, only(TlsSecret));
  if (scenario_.usersCa) {
    add({Kind::SwapCa, Kind::SwapCaBack}, only(CaSecret));
  } else {
    add({Kind::Request}, only(CaSecret));
  }
  if (scenario_.requestsOnly) {
    return moves;
  }
  for (const ObjectSet secrets : {only(TlsSecret), only(CaSecret), bothSecrets}) {
    if (!scenario_.usersCa || secrets == only(TlsSecret)) {
      add({Kind::Delete}, secrets);
      // A leaf that comes back after its CA was retired early is outside the promise.
      if (scenario_.retireAfter == 0 || secrets == only(CaSecret)) {
        add({Kind::BackUp, Kind::Restore}, secrets);
      }
    }
  }
  for (std::size_t index = 2; index < objects.size(); ++index) {
    add({Kind::Wipe, Kind::Delete, Kind::Recreate, Kind::Forbid, Kind::Permit, Kind::BackUp, Kind::Restore},
        objects[index]);
  }
  return moves;
}

void Model::advance(World& world) const {
  auto& cluster = world.cluster;
  ++cluster.now;
  for (std::size_t index = 0; index < scenario_.targets; ++index) {
    cluster.objects.targets[index].age(scenario_.delay);
    for (auto& replica : world.replicas) {
      replica.view.objects.targets[index].age(scenario_.delay);
    }
  }
  for (auto& until : cluster.servedUntil) {
    until = until > cluster.now ? until : 0;
  }
}

bool Model::tick(World& world) {
  if (world.cluster.now >= scenario_.horizon) {
    return false;
  }
  bool caughtUp = false;
  for (std::size_t index = 0; index < world.replicas.size(); ++index) {
    if (world.replicas[index].read == 0) {
      auto after = world;
      const auto& decision = runPass(after, after.replicas[index]);
      if (identity(after) == identity(world)) {
        caughtUp = true;
        checkRest(world, world.replicas[index], decision);
      }
    }
  }
  advance(world);
  return caughtUp || spend(world.cluster.budget.stalls);
}

void Model::replace(World& world, ObjectSet objects, const Objects& with) const {
  auto& cluster = world.cluster;
  for (const auto object : {FirstTarget, SecondTarget}) {
    if (has(objects, object)) {
      auto& target = cluster.objects.targets[object];
      const bool replaced = target.exists != with.targets[object].exists;
      target.exists = with.targets[object].exists;
      target.hold(with.targets[object].bundle());
      cluster.excused[object] |= served(cluster) & (replaced ? CaSet{0xFF} : ~target.bundle());
      touch(world, object);
      for (auto& replica : world.replicas) {
        replica.overtaken |= replica.read & only(object);
        replica.skipped |= replaced ? only(object) : 0;
      }
    }
  }
  for (const auto object : {TlsSecret, CaSecret}) {
    if (has(objects, object)) {
      cluster.objects.secret(object) = object == TlsSecret ? with.tls : with.ca;
      cluster.damaged |= only(object);
      touch(world, object);
    }
  }
  if ((objects & bothSecrets) != 0 && (scenario_.usersCa || cluster.damaged == bothSecrets)) {
    const auto made = static_cast<CaSet>((1U << cluster.casMade) - 1);
    cluster.forgotten |= made & ~(cluster.objects.ca.bundle | cluster.objects.tls.bundle);
  }
}

bool Model::inflict(World& world, Move move) const {
  auto& cluster = world.cluster;
  const auto object = static_cast<Object>(std::countr_zero(move.objects));
  const bool absent = object < TlsSecret && !cluster.objects.targets[object].exists;
  constexpr Objects emptyTargets{.targets = {{{.exists = true}, {.exists = true}}}};
  if (move.kind < Kind::Restore && (absent || !spend(cluster.budget.faults))) {
    return false;
  }
  switch (move.kind) {
  case Kind::Delete: replace(world, move.objects, {}); return true;
  case Kind::Wipe: replace(world, move.objects, emptyTargets); return true;
  case Kind::Recreate:
    if (absent) {
      replace(world, move.objects, emptyTargets);
    }
    return absent;
  case Kind::Forbid: cluster.unwritable |= move.objects; return true;
  case Kind::Permit: return std::exchange(cluster.unwritable, cluster.unwritable & ~move.objects) != cluster.unwritable;
  case Kind::Request:
    cluster.objects.secret(object).request = ++cluster.requestsMade;
    touch(world, object);
    return cluster.objects.secret(object).holder != Holder::Nobody;
  case Kind::SwapCa:
    cluster.caMadeAt[cluster.casMade++] = cluster.now;
    cluster.objects.ca.signer = cluster.casMade;
    touch(world, object);
    return true;
  case Kind::SwapCaBack: touch(world, object); return --cluster.objects.ca.signer > 0;
  case Kind::BackUp:
    cluster.backup.tls = has(move.objects, TlsSecret) ? cluster.objects.tls : Secret();
    cluster.backup.ca = has(move.objects, CaSecret) ? cluster.objects.ca : Secret();
    if (object < TlsSecret) {
      cluster.backup.targets[object] = {{cluster.objects.targets[object].bundle()}, true};
    }
    return std::exchange(cluster.backedUp, move.objects) == 0;
  default:
    if (std::exchange(cluster.backedUp, 0) != move.objects) {
      return false;
    }
    replace(world, move.objects, std::exchange(cluster.backup, {}));
    if (has(move.objects, TlsSecret) && cluster.objects.tls.signer != 0) {
      publish(cluster, scenario_.allTargets());
    }
    return true;
  }
}

bool Model::apply(World& world, Move move) {
  auto& budget = world.cluster.budget;
  const bool ofReplica = move.kind < Kind::PassTime;
  for (std::size_t index = 0; index < world.replicas.size(); ++index) {
    const bool goesOn = ofReplica && index == move.replica;
    if (std::exchange(world.replicas[index].running, false) && !goesOn && !spend(budget.pauses)) {
      return false;
    }
  }
  if (!ofReplica) {
    return move.kind == Kind::PassTime ? tick(world) : inflict(world, move);
  }
  if ((move.kind == Kind::Crash && !spend(budget.crashes)) || !act(world, move)) {
    return false;
  }
  auto& replica = world.replicas[move.replica];
  replica.running = replica.read != 0 && budget.pauses != Budget::unlimited;
  return true;
}

} // namespace certkeeper::model
