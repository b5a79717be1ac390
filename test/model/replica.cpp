#include "model.hpp"

#include <bit>

// How the controller drives the planner. A stale cache is a read that was made long ago, in any order.
namespace certkeeper::model {
namespace {

constexpr int mostWritesInPass = 16;

bool exists(const Objects& objects, Object object) {
  if (object < TlsSecret) {
    return objects.targets[object].exists;
  }
  return (object == TlsSecret ? objects.tls : objects.ca).holder != Holder::Nobody;
}

} // namespace

void endPass(Replica& replica) {
  auto view = replica.view;
  view.objects.ca = view.objects.tls = {};
  view.refused = 0;
  replica = {
      .view = view, .outdated = static_cast<ObjectSet>(replica.outdated & ~bothSecrets), .skipped = replica.skipped};
}

void Model::touch(World& world, Object object) const {
  for (auto& replica : world.replicas) {
    if (object < TlsSecret) {
      replica.skipped |= replica.outdated & only(object);
    } else if (!has(replica.read, object)) {
      continue;
    }
    replica.outdated |= only(object);
    // Its write can only end in a conflict now, so there is no need to try each moment for that.
    if (replica.pending.object == object && exists(replica.view.objects, object) &&
        scenario_.disabled != Disabled::FreshReads) {
      endPass(replica);
    }
  }
}

void Model::read(World& world, Replica& replica, Object object) const {
  auto& live = world.cluster.objects;
  if (object < TlsSecret) {
    auto& seen = replica.view.objects.targets[object];
    if (has(replica.skipped, object)) {
      seen.hold(0);
    }
    seen.hold(live.targets[object].bundle());
    seen.exists = live.targets[object].exists;
  } else {
    replica.view.objects.secret(object) = live.secret(object);
    const ObjectSet earlier = (scenario_.allTargets() | bothSecrets) & (only(object) - 1);
    replica.readInOrder |= (replica.read & earlier) == earlier ? only(object) : 0;
  }
  replica.read |= only(object);
  replica.outdated &= ~only(object);
  replica.skipped &= ~only(object);
}

const Decision& Model::decide(World& world, Replica& replica) {
  for (const auto object : {FirstTarget, SecondTarget, TlsSecret, CaSecret}) {
    if (has((scenario_.allTargets() | bothSecrets) & ~replica.read, object)) {
      read(world, replica, object);
    }
  }
  auto& view = replica.view;
  const auto& decision = planner_.decide(view, world.cluster);
  view.rememberedHistory = decision.rememberedHistory;
  view.rememberedBundle = decision.rememberedBundle;
  view.rememberedExternalSigner = decision.rememberedExternalSigner;

  const rotation::Reads live{true, has(replica.readInOrder, TlsSecret), has(replica.readInOrder, CaSecret)};
  if (decision.write.object == NoObject ||
      (!live.cover(decision.reads) && scenario_.disabled != Disabled::FreshReads)) {
    endPass(replica);
    return decision;
  }
  replica.pending = decision.write;
  if (decision.write.object == TlsSecret && decision.write.issues) {
    replica.pending.urgent = isUrgent(view, world.cluster, decision.write.contents.signer);
    replica.pending.needsLiveTargets = decision.reads.targets;
  }
  return decision;
}

void Model::land(World& world, const Replica& writer) {
  auto& cluster = world.cluster;
  const auto& write = writer.pending;
  if (write.object < TlsSecret) {
    auto& target = cluster.objects.targets[write.object];
    if (const CaSet dropped = target.bundle() & ~write.contents.bundle & served(cluster); dropped != 0) {
      throw FailedCall(
          fmt::format("CA {} is taken out of a target while a server may present its leaf", describeCas(dropped)));
    }
    target.hold(write.contents.bundle);
    return;
  }
  auto& secret = cluster.objects.secret(write.object) = write.contents;
  if (write.issues && write.object == CaSecret) {
    if (cluster.casMade == maxCas) {
      throw Violation("CAs are made without end");
    }
    cluster.caMadeAt[cluster.casMade++] = secret.leafIssued;
    planner_.bind(secret, cluster.casMade);
  } else if (write.issues) {
    publish(cluster, write.urgent ? scenario_.allTargets() : (write.needsLiveTargets ? writer.overtaken : 0));
  }
}

void Model::write(World& world, Replica& replica, bool losesReply) {
  const auto object = replica.pending.object;
  const bool present = exists(world.cluster.objects, object);
  const bool guardHolds = exists(replica.view.objects, object) ? !has(replica.outdated, object) : !present;
  if (!guardHolds && scenario_.disabled != Disabled::FreshReads) {
    endPass(replica);
    return;
  }
  if (has(world.cluster.unwritable, object)) {
    replica.view.refused |= only(object);
    replica.pending = {};
    return;
  }
  const bool readsAgain = object == CaSecret && replica.view.objects.ca.previous != 0;
  land(world, replica);
  replica.pending = {};
  touch(world, object);
  if (losesReply || readsAgain) {
    endPass(replica);
  } else {
    read(world, replica, object);
    replica.overtaken &= ~only(object);
  }
}

const Decision& Model::runPass(World& world, Replica& replica) {
  for (int writes = 0; writes < mostWritesInPass; ++writes) {
    const auto& decision = decide(world, replica);
    if (replica.pending.object == NoObject) {
      return decision;
    }
    write(world, replica, false);
  }
  throw Violation("a pass writes without end");
}

bool Model::act(World& world, Move move) {
  auto& replica = world.replicas[move.replica];
  const bool hasPlan = replica.pending.object != NoObject;
  switch (move.kind) {
  case Move::Kind::Read:
    // Without a pause to follow, it is the same as the reads of a plan.
    if ((replica.read & move.objects) != 0 || world.cluster.budget.pauses == 0) {
      return false;
    }
    read(world, replica, static_cast<Object>(std::countr_zero(move.objects)));
    return true;
  case Move::Kind::Plan:
    if (!hasPlan) {
      decide(world, replica);
    }
    return !hasPlan;
  case Move::Kind::Crash: replica = {}; return true;
  default:
    if (hasPlan) {
      write(world, replica, move.kind == Move::Kind::WriteAndLoseReply);
    }
    return hasPlan;
  }
}

} // namespace certkeeper::model
