#include "model.hpp"

#include <algorithm>

// What must hold. Neither API servers nor webhook servers need moves of their own: each check assumes the worst of
// them. An API server may hold any bundle of the last `delay` ticks, and a server any leaf that was ever stored.
namespace certkeeper::model {
namespace {

constexpr int mostRoundsInTick = 4;

} // namespace

CaSet served(const Cluster& cluster) {
  CaSet cas = 0;
  for (CaId ca = 1; ca <= cluster.casMade; ++ca) {
    cas |= cluster.servedUntil[ca - 1] > cluster.now ? only(ca) : 0;
  }
  return cas;
}

bool Model::isUrgent(const View& view, const Cluster& cluster, CaId signer) const {
  const auto& [tls, ca, targets] = view.objects;
  const bool hasOther = ca.previous != 0 && ca.previous != signer;
  const int previousEnd = !hasOther ? 0 : cluster.caMadeAt[ca.previous - 1] + scenario_.caValidity();
  const bool lastChance = std::max<int>(tls.leafEnd, previousEnd) <= cluster.now + scenario_.renewBefore() / 2;
  // Even then, the CA goes first to each target that takes it.
  return lastChance && std::ranges::all_of(std::array{FirstTarget, SecondTarget}, [&](Object object) {
           const auto& target = view.objects.targets[object];
           return !target.exists || (target.bundle() & only(signer)) != 0 || has(view.refused, object);
         });
}

void Model::publish(Cluster& cluster, ObjectSet excusedIn) const {
  const auto& tls = cluster.objects.tls;
  for (CaId ca = 1; ca <= cluster.casMade; ++ca) {
    auto& until = cluster.servedUntil[ca - 1];
    if (ca == tls.signer) {
      until = std::max(until, tls.leafEnd);
    } else if (scenario_.retireAfter > 0) {
      until = std::min<Tick>(until, tls.leafIssued + scenario_.retireAfter);
    }
  }
  for (const auto object : {FirstTarget, SecondTarget}) {
    cluster.excused[object] |= has(excusedIn, object) ? only(tls.signer) : 0;
  }
}

void Model::checkSafety(World& world) const {
  auto& cluster = world.cluster;
  for (std::size_t index = 0; index < scenario_.targets; ++index) {
    const auto& target = cluster.objects.targets[index];
    const CaSet failing = target.exists ? served(cluster) & ~target.heldFor[scenario_.delay] : 0;
    if (const CaSet unexcused = failing & ~cluster.excused[index]; unexcused != 0) {
      throw FailedCall(fmt::format("a server may present a leaf from CA {}, which an API server may not trust",
                                   describeCas(unexcused)));
    }
    // An excuse ends as soon as calls work again.
    cluster.excused[index] = failing;
  }
}

void Model::checkRest(const World& world, const Replica& replica, const Decision& decision) {
  const auto nextTick = timeAt(world.cluster.now + 1);
  const auto& tls = world.cluster.objects.tls;
  if (tls.leafEnd == world.cluster.now + 1 && decision.next >= nextTick) {
    throw Violation("the stored leaf expires while a replica looks on");
  }
  if (decision.next > nextTick) {
    auto later = world;
    advance(later);
    const auto before = hashOf(later.cluster);
    runPass(later, later.replicas[&replica - world.replicas.data()]);
    if (hashOf(later.cluster) != before) {
      throw Violation("a write falls due before the deadline that the plan gave");
    }
  }
}

void Model::checkMended(World world, std::size_t replica) {
  runPass(world, world.replicas[replica]);
  const auto& cluster = world.cluster;
  for (const auto& target : cluster.objects.targets) {
    if (const CaSet missing = served(cluster) & ~target.bundle() & ~cluster.forgotten; target.exists && missing != 0) {
      throw Violation(fmt::format("the next pass does not put CA {} back into a target", describeCas(missing)));
    }
  }
}

void Model::checkLiveness(World world) {
  checkMended(world, 0);
  checkMended(world, 1);
  for (int ticks = 0; ticks <= 2 * scenario_.delay; ++ticks) {
    bool settled = true;
    for (int round = 0; true; ++round) {
      const auto before = hashOf(world.cluster.objects);
      settled = runPass(world, world.replicas[0]).settled;
      checkSafety(world);
      const auto between = hashOf(world.cluster.objects);
      settled = runPass(world, world.replicas[1]).settled && settled;
      checkSafety(world);
      if (before == between && between == hashOf(world.cluster.objects)) {
        break;
      }
      if (round == mostRoundsInTick) {
        throw Violation("the replicas undo each other's writes");
      }
    }
    if (settled) {
      return;
    }
    advance(world);
  }
  throw Violation("the certificate does not become sound");
}

} // namespace certkeeper::model
