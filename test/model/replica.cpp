#include "model.hpp"

#include <bit>

// How the controller drives the planner. A stale cache is a read that was made long ago, in any order.
namespace certkeeper::model {
namespace {

constexpr int mostWritesInPass = 16;
constexpr int mostRoundsInTick = 6;

void restart(Replica& replica) { replica = {.view = {.certificate = replica.view.certificate}}; }

/// How a member reads the Secret of a self-signed root.
Secret asCaSecret(const Secret& root, CaId newest) {
  return {.history = root.history,
          .keeper = root.keeper,
          .signer = newest,
          .previous = newest == root.signer ? CaId{0} : root.signer,
          .bundle = root.bundle};
}

} // namespace

void endPass(Replica& replica) {
  auto view = replica.view;
  view.objects.ca = {};
  view.objects.tls = {};
  view.refused = 0;
  replica = {.view = view,
             .report = replica.report,
             .outdated = static_cast<ObjectSet>(replica.outdated & allTargets),
             .skipped = replica.skipped,
             .misreported = replica.misreported};
}

void Model::touch(World& world, Object object) const {
  for (auto& replica : world.replicas()) {
    if (isTarget(object) && scenario_.keeperOf(object) == replica.view.certificate) {
      replica.skipped |= replica.outdated & only(object);
    } else if (!has(replica.read, object)) {
      continue;
    }
    replica.outdated |= only(object);
    // Its write can only end in a conflict now, so there is no need to try each moment for that.
    if (replica.pending.object == object && replica.view.objects.exists(object) &&
        scenario_.disabled != Disabled::FreshReads) {
      endPass(replica);
    }
  }
}

void Model::read(World& world, Replica& replica, Object object) const {
  const auto& live = world.cluster.objects;
  auto& view = replica.view;
  if (has(replica.skipped, object)) {
    (isTarget(object) ? view.objects.targets[object] : view.inOwnBundle).hold(0);
  }
  if (isTarget(object)) {
    view.objects.targets[object].hold(live.targets[object].bundle());
    view.objects.targets[object].exists = live.targets[object].exists;
  } else {
    view.objects.secret(object) = live.secret(object);
    const ObjectSet earlier = scenario_.readBy(view.certificate) & (only(object) - 1);
    replica.readInOrder |= (replica.read & earlier) == earlier ? only(object) : 0;
  }
  if (object == TlsSecret && scenario_.selfSigned) {
    view.objects.ca = live.ca;
    replica.readInOrder |= has(replica.readInOrder, object) ? only(CaSecret) : 0;
  }
  replica.read |= only(object);
  replica.outdated &= ~only(object);
  replica.skipped &= ~only(object);
}

const Decision& Model::decide(World& world, Replica& replica) {
  auto& view = replica.view;
  const ObjectSet unread = scenario_.readBy(view.certificate) & ~replica.read;
  for (const auto object : allObjects) {
    if (has(unread, object)) {
      read(world, replica, object);
    }
  }
  if (view.tls().exists()) {
    view.unstored = 0;
    view.unstoredHistory = 0;
  }
  view.arrived.hold(planner_.rootsYetToSign(view));
  view.inOwnBundle.hold(view.arrived.bundle() & view.tls().bundle);
  view.arrivedBeforeJoin &= view.arrived.bundle();

  const bool hearsOther = scenario_.sharing == Sharing::Operator && world.cluster.memberExists;
  const auto& decision = planner_.decide(view, hearsOther ? world.siblingOf(replica).report : alone, world.cluster);
  view.rememberedHistory = decision.rememberedHistory;
  view.rememberedBundle = decision.rememberedBundle;
  view.rememberedExternalSigner = decision.rememberedExternalSigner;
  replica.report = decision.report;
  replica.misreported &= replica.overtaken;

  replica.pending = decision.write;
  if (decision.write.issues == Issues::Leaf) {
    replica.pending.excusedIn = urgentFor(view, world.cluster, decision.write.contents.signer);
    replica.pending.excusedIn |= hearsOther ? world.siblingOf(replica).misreported : 0;
    replica.pending.needsLiveTargets = decision.reads.targets;
  }
  const rotation::Reads live{true, has(replica.readInOrder, secretOf(view.certificate)),
                             has(replica.readInOrder, CaSecret)};
  const bool isStale = !live.cover(decision.reads) && scenario_.disabled != Disabled::FreshReads;
  const bool isDropped =
      scenario_.disabled == Disabled::LastChance && replica.pending.excusedIn != 0 && view.objects.ca.previous != 0;
  if (decision.write.object == NoObject || isStale || isDropped) {
    endPass(replica);
  }
  return decision;
}

void Model::land(World& world, Replica& writer) {
  auto& cluster = world.cluster;
  auto& contents = writer.pending.contents;
  const auto object = writer.pending.object;
  const auto issues = writer.pending.issues;
  countWrite(cluster, writer.pending);
  const CaId made = issues == Issues::Ca ? planner_.makeCa(contents, cluster) : 0;
  if (object != CaSecret) {
    hold(cluster, writer);
  } else if (made != 0) {
    contents.signer = made;
  }
  if (!isTarget(object)) {
    cluster.objects.secret(object) = contents;
  }
  if (object == TlsSecret && scenario_.selfSigned) {
    const CaId newest = issues == Issues::Leaf ? contents.signer : cluster.objects.ca.signer;
    cluster.objects.ca = asCaSecret(contents, made != 0 ? made : newest);
  }
  if (issues == Issues::Leaf) {
    publish(cluster, writer.view.certificate, notWaitedFor(cluster, writer));
  }
}

void Model::write(World& world, Replica& replica, bool losesReply) {
  const auto object = replica.pending.object;
  if (replica.pending.issues == Issues::Ca && world.cluster.casMade == maxCas) {
    throw Violation(Breach::Other, "CAs are made without end");
  }
  if (replica.pending.issues == Issues::Ca && object == TlsSecret && !replica.view.objects.exists(object)) {
    replica.view.unstored = planner_.makeCa(replica.pending.contents, world.cluster);
    replica.view.unstoredHistory = std::exchange(replica.pending, {}).contents.history;
    return;
  }
  const bool present = world.cluster.objects.exists(object);
  const bool guardHolds = replica.view.objects.exists(object) ? !has(replica.outdated, object) : !present;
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
  throw Violation(Breach::Other, "a pass writes without end");
}

bool Model::runToRest(World& world) {
  for (int round = 0; round < mostRoundsInTick; ++round) {
    bool settled = true;
    bool changed = false;
    for (auto& replica : world.replicas()) {
      if (world.hasStarted(replica)) {
        const auto before = hashOf(world.cluster.objects, replica.report);
        settled = runPass(world, replica).settled && settled;
        checkSafety(world);
        changed |= hashOf(world.cluster.objects, replica.report) != before;
      }
    }
    if (!changed) {
      return settled;
    }
  }
  throw Violation(Breach::Other, "the replicas undo each other's writes");
}

void Model::act(World& world, Move move) {
  auto& replica = world.slots[move.replica];
  switch (move.kind) {
  case Move::Kind::Read: read(world, replica, static_cast<Object>(std::countr_zero(move.objects))); break;
  case Move::Kind::Plan: decide(world, replica); break;
  case Move::Kind::Crash:
    restart(replica);
    if (scenario_.sharing == Sharing::Operator) {
      restart(world.siblingOf(replica));
    }
    break;
  default: write(world, replica, move.kind == Move::Kind::WriteAndLoseReply);
  }
}

} // namespace certkeeper::model
