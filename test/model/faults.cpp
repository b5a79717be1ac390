#include "model.hpp"

#include <bit>

// What users, other tools and tenants do to the cluster.
namespace certkeeper::model {
namespace {

/// Notes the CAs that a certificate can find in neither its own Secret nor the CA's.
void forget(Cluster& cluster, Certificate certificate) {
  const auto made = static_cast<CaSet>((1U << cluster.casMade) - 1);
  cluster.forgotten[certificate] |= made & ~(cluster.objects.ca.bundle | cluster.objects.tls[certificate].bundle);
}

void backUp(Cluster& cluster, ObjectSet objects) {
  for (const auto object : allObjects) {
    if (has(objects, object) && isTarget(object)) {
      cluster.backup.targets[object].hold(cluster.objects.targets[object].bundle());
      cluster.backup.targets[object].exists = true;
    } else if (has(objects, object)) {
      cluster.backup.secret(object) = cluster.objects.secret(object);
    }
  }
}

} // namespace

void Model::addFaults(std::vector<Move>& moves) const {
  using enum Move::Kind;
  const auto add = [&](std::initializer_list<Move::Kind> kinds, ObjectSet objects) {
    for (const auto kind : kinds) {
      const bool asks = kind == Request || kind == SwapCa || kind == SwapCaBack;
      if (asks || !scenario_.requestsOnly || !costsFault({kind, 0, objects})) {
        moves.push_back({kind, 0, objects});
      }
    }
  };
  std::vector<ObjectSet> secrets{only(TlsSecret)};
  add({Request}, only(TlsSecret));
  if (scenario_.usersCa) {
    add({SwapCa, SwapCaBack}, only(CaSecret));
  } else if (scenario_.selfSigned) {
    secrets = {bothSecrets};
  } else {
    add({Request}, only(CaSecret));
    secrets.insert(secrets.end(), {only(CaSecret), bothSecrets});
  }
  if (scenario_.shared()) {
    add({Request, Forbid, Permit}, only(MemberSecret));
    secrets.push_back(only(MemberSecret));
  }
  for (const auto objects : secrets) {
    add({Delete}, objects);
    // A leaf that comes back after its CA was retired early is outside the promise.
    if (scenario_.retireAfter == 0 || objects == only(CaSecret)) {
      add({BackUp, Restore}, objects);
    }
  }
  for (std::uint8_t index = 0; index < scenario_.targets; ++index) {
    add({Wipe, Delete, Recreate, Forbid, Permit, BackUp, Restore}, only(static_cast<Object>(index)));
  }
}

bool Model::costsFault(Move move) const {
  using enum Move::Kind;
  const bool byTenant = scenario_.hostile && (move.objects & scenario_.foreignHolders()) != 0 && move.kind <= Forbid;
  return Delete <= move.kind && move.kind < Restore && !byTenant;
}

void Model::disturb(World& world, Object holder, bool replaced) const {
  world.cluster.recovering |= scenario_.hasUnseenMember() ? only(holder) : 0;
  for (auto& replica : world.replicas()) {
    if (replica.view.certificate == scenario_.keeperOf(holder)) {
      replica.overtaken |= replica.read & only(holder);
      const bool isTimed = isTarget(holder) || has(replica.read, holder) || replica.view.inOwnBundle.bundle() != 0;
      replica.skipped |= replaced && isTimed ? only(holder) : 0;
      replica.misreported |= scenario_.sharing == Sharing::Operator ? only(holder) : 0;
    } else if (replica.pending.needsLiveTargets) {
      replica.pending.excusedIn |= only(holder);
    }
  }
}

void Model::replace(World& world, ObjectSet objects, const Objects& with) const {
  auto& cluster = world.cluster;
  for (const auto object : allObjects) {
    if (!has(objects, object)) {
      continue;
    }
    if (isTarget(object)) {
      auto& target = cluster.objects.targets[object];
      const bool replaced = std::exchange(target.exists, with.exists(object)) != with.exists(object);
      target.hold(with.targets[object].bundle());
      cluster.excused[object] |= served(cluster) & (replaced ? allCas : ~target.bundle());
      disturb(world, object, replaced);
    } else {
      cluster.objects.secret(object) = with.secret(object);
      cluster.damaged |= only(object);
    }
    if (!isTarget(object) && object != CaSecret) {
      auto& mounted = cluster.holder(object);
      mounted.hold(with.exists(object) ? with.secret(object).bundle : mounted.bundle());
      cluster.excused[object] |= served(cluster) & ~mounted.bundle();
      disturb(world, object, true);
    }
    touch(world, object);
  }
  for (const auto certificate : {Owner, Member}) {
    const ObjectSet copies = only(secretOf(certificate)) | (scenario_.usersCa ? 0 : only(CaSecret));
    if ((objects & copies) != 0 && (cluster.damaged & copies) == copies) {
      forget(cluster, certificate);
    }
  }
}

void Model::join(World& world) const {
  auto& cluster = world.cluster;
  cluster.memberExists = true;
  cluster.damaged |= only(MemberSecret);
  if (scenario_.usersCa || has(cluster.damaged, CaSecret)) {
    forget(cluster, Member);
  }
  for (auto& replica : world.replicas()) {
    replica.view.arrivedBeforeJoin = scenario_.sharing == Sharing::Operator ? replica.view.arrived.bundle() : 0;
  }
}

bool Model::inflict(World& world, Move move) const {
  using enum Move::Kind;
  auto& cluster = world.cluster;
  if (move.kind == Join) {
    join(world);
    return true;
  }
  const auto object = static_cast<Object>(std::countr_zero(move.objects));
  const bool absent = isTarget(object) && !cluster.objects.exists(object);
  if ((move.kind < Restore && absent) || (scenario_.keeperOf(object) == Member && !cluster.memberExists)) {
    return false;
  }
  Objects emptyTargets;
  emptyTargets.targets[FirstTarget].exists = emptyTargets.targets[SecondTarget].exists = true;
  switch (move.kind) {
  case Delete: replace(world, move.objects, {}); return true;
  case Wipe: replace(world, move.objects, emptyTargets); return true;
  case Recreate:
    if (absent) {
      replace(world, move.objects, emptyTargets);
    }
    return absent;
  case Forbid:
    cluster.unwritable |= move.objects;
    cluster.recovering |= scenario_.hasUnseenMember() ? move.objects : 0;
    return true;
  case Permit: return std::exchange(cluster.unwritable, cluster.unwritable & ~move.objects) != cluster.unwritable;
  case Request:
    cluster.objects.secret(object).request = ++cluster.requestsMade;
    touch(world, object);
    return cluster.objects.exists(object);
  case SwapCa:
    cluster.caMadeAt[cluster.casMade++] = cluster.now;
    cluster.objects.ca.signer = cluster.casMade;
    touch(world, object);
    return true;
  case SwapCaBack: touch(world, object); return --cluster.objects.ca.signer > 0;
  case BackUp: backUp(cluster, move.objects); return std::exchange(cluster.backedUp, move.objects) == 0;
  default:
    if (std::exchange(cluster.backedUp, 0) != move.objects) {
      return false;
    }
    replace(world, move.objects, std::exchange(cluster.backup, {}));
    if (!isTarget(object) && object != CaSecret && cluster.objects.secret(object).signer != 0) {
      publish(cluster, scenario_.keeperOf(object), scenario_.allHolders());
    }
    return true;
  }
}

} // namespace certkeeper::model
