#include "model.hpp"

#include <algorithm>

// What must hold. Neither clients nor servers need moves of their own: each check assumes the worst of them. A client
// may have any bundle of its holder's last `delay` ticks, and call any server, which may present any leaf that was ever
// stored for it.
namespace certkeeper::model {
namespace {

CaSet servedBy(const Cluster& cluster, Certificate certificate) {
  CaSet cas = 0;
  for (CaId ca = 1; ca <= cluster.casMade; ++ca) {
    cas |= cluster.servedUntil[certificate][ca - 1] > cluster.now ? only(ca) : 0;
  }
  return cas;
}

} // namespace

CaSet served(const Cluster& cluster) { return servedBy(cluster, Owner) | servedBy(cluster, Member); }

ObjectSet Model::urgentFor(const View& view, const Cluster& cluster, CaId signer) const {
  const auto& ca = view.objects.ca;
  const bool hasOther = ca.previous != 0 && ca.previous != signer;
  const int previousEnd = !hasOther ? 0 : cluster.caMadeAt[ca.previous - 1] + scenario_.caValidity();
  const int end = std::max<int>(view.tls().leafEnd, previousEnd);
  // Even at the last chance, the CA goes first to each target that takes it.
  const bool published = std::ranges::all_of(std::array{FirstTarget, SecondTarget}, [&](Object object) {
    const auto& target = view.objects.targets[object];
    return !target.exists || (target.bundle() & only(signer)) != 0 || has(view.refused, object) ||
           (object == FirstTarget && scenario_.gate != rotation::Gate::Required);
  });
  if (end > cluster.now + scenario_.renewBefore(view.certificate) / 2 || !published) {
    return 0;
  }
  // With nothing left to serve, a certificate still waits for another that is serving, as for a bounded holder. A root
  // cannot, since the other sees it only once it is stored.
  const bool isRoot = scenario_.isSelfSigned(view.certificate);
  const bool waits = end <= cluster.now && scenario_.sharing == Sharing::Operator && !isRoot &&
                     cluster.objects.tls[otherThan(view.certificate)].leafEnd > cluster.now &&
                     cluster.now < cluster.caMadeAt[signer - 1] + scenario_.bound();
  return waits ? scenario_.holdersOf(view.certificate) : scenario_.allHolders();
}

/// The holders that need not have had the signer of this leaf for the delay.
ObjectSet Model::notWaitedFor(const Cluster& cluster, const Replica& writer) const {
  const auto& write = writer.pending;
  ObjectSet excused = write.excusedIn | (write.needsLiveTargets ? writer.overtaken : 0);
  if (cluster.now >= cluster.caMadeAt[write.contents.signer - 1] + scenario_.bound()) {
    excused |= scenario_.foreignHolders();
  }
  // A `ca.crt` is written only beside a leaf.
  const auto other = otherThan(writer.view.certificate);
  const auto previous = writer.view.objects.ca.previous;
  if (cluster.objects.tls[other].leafEnd <= cluster.now &&
      (previous == 0 || cluster.caMadeAt[previous - 1] + scenario_.caValidity() <= cluster.now)) {
    excused |= only(secretOf(other));
  }
  if (scenario_.gate == rotation::Gate::None) {
    excused |= only(FirstTarget);
  }
  if (scenario_.sharing == Sharing::Run || (writer.view.arrivedBeforeJoin & only(write.contents.signer)) != 0) {
    // The owner does not wait for this member's holders, but the member waits for the owner.
    const bool followsOwner = writer.view.objects.ca.keeper == asKeeper(other);
    excused |= followsOwner ? 0 : cluster.recovering & scenario_.holdersOf(other);
  }
  return excused;
}

void Model::publish(Cluster& cluster, Certificate certificate, ObjectSet excusedIn) const {
  const auto& tls = cluster.objects.tls[certificate];
  for (CaId ca = 1; ca <= cluster.casMade; ++ca) {
    auto& until = cluster.servedUntil[certificate][ca - 1];
    if (ca == tls.signer) {
      until = std::max(until, tls.leafEnd);
    } else if (scenario_.retireAfter > 0) {
      until = std::min<Tick>(until, tls.leafIssued + scenario_.retireAfter);
    }
  }
  for (const auto object : holders) {
    cluster.excused[object] |= has(excusedIn, object) ? only(tls.signer) : 0;
  }
}

/// Takes our write of a bundle.
void Model::hold(Cluster& cluster, const Replica& writer) const {
  const auto holder = writer.pending.object;
  const auto bundle = writer.pending.contents.bundle;
  auto& held = cluster.holder(holder);
  // A target keeps the CAs that we do not know, but a `ca.crt` is written from what we know.
  const bool startsEmpty = !isTarget(holder) || has(cluster.unwritten, holder);
  CaSet unknown = startsEmpty ? cluster.forgotten[scenario_.keeperOf(holder)] : 0;
  // A member keeps a lost root for its own leaves, and not for the root's own sake.
  unknown |= scenario_.selfSigned && scenario_.keeperOf(holder) == Member
                 ? cluster.forgotten[Owner] & ~servedBy(cluster, Member)
                 : 0;
  // Only its absence guards the creation of a Secret, which may have come and gone during a pause.
  if (!writer.view.objects.exists(holder) && has(writer.outdated, holder)) {
    unknown = allCas;
  }
  if (const CaSet dropped = held.bundle() & ~bundle & served(cluster) & ~unknown; dropped != 0) {
    throw Violation(Breach::FailedCall, fmt::format("CA {} is taken out of {} while a server may present its leaf",
                                                    describeCas(dropped), describeObjects(only(holder))));
  }
  cluster.excused[holder] |= unknown & ~bundle;
  held.hold(bundle);
  held.exists = true;
  if (has(cluster.unwritten, holder)) {
    // No client has an earlier bundle.
    std::ranges::fill_n(held.heldFor.begin(), scenario_.longestDelay() + 1, bundle);
    cluster.unwritten &= ~only(holder);
  }
}

void Model::countWrite(Cluster& cluster, const Write& write) const {
  const auto& stored = cluster.objects.tls[Member];
  const bool renews = write.issues == Issues::Leaf && (write.contents.signer == stored.signer || !stored.exists());
  if (scenario_.mostWrites > 0 && write.object == MemberSecret && !renews &&
      ++cluster.memberWrites > scenario_.mostWrites * (cluster.casMade - 1)) {
    throw Violation(Breach::ExtraWrite, "a rotation writes the member's Secret too often");
  }
}

void Model::checkSafety(World& world) const {
  auto& cluster = world.cluster;
  const auto presented = served(cluster);
  for (const auto object : holders) {
    const auto& holder = cluster.holder(object);
    const bool inUse = holder.exists && !has(cluster.unwritten, object);
    const CaSet failing = inUse ? presented & ~holder.heldFor[scenario_.delayOf(scenario_.keeperOf(object))] : 0;
    if (const CaSet unexcused = failing & ~cluster.excused[object]; unexcused != 0) {
      throw Violation(Breach::FailedCall,
                      fmt::format("a server may present a leaf from CA {}, which a client of {} may not trust",
                                  describeCas(unexcused), describeObjects(only(object))));
    }
    // An excuse ends as soon as calls work again.
    cluster.excused[object] = failing;
  }
}

void Model::checkRest(const World& world, const Replica& replica, const Decision& decision) {
  const auto nextTick = timeAt(world.cluster.now + 1);
  const auto secret = secretOf(replica.view.certificate);
  const bool renewable = !has(world.cluster.unwritable, secret) && world.cluster.objects.ca.exists();
  if (renewable && world.cluster.objects.secret(secret).leafEnd == world.cluster.now + 1 && decision.next >= nextTick) {
    throw Violation(Breach::ExpiredLeaf, "the stored leaf expires while a replica looks on");
  }
  if (decision.next > nextTick) {
    auto later = world;
    advance(later);
    const auto before = hashOf(later.cluster);
    runPass(later, later.slots[world.indexOf(replica)]);
    if (hashOf(later.cluster) != before) {
      throw Violation(Breach::Other, "a write falls due before the deadline that the plan gave");
    }
  }
}

/// A restart, a second replica or a fault at home may begin the wait again. A tenant may not.
void Model::checkBound(const Cluster& cluster) const {
  const auto& [budget, ca] = std::tie(scenario_.budget, cluster.objects.ca);
  const bool onlyTenantsAct = scenario_.hostile && scenario_.replicas == 1 && budget.crashes == 0 &&
                              budget.stalls == 0 && (budget.faults == 0 || scenario_.requestsOnly);
  const bool waits = scenario_.foreign || scenario_.gate == rotation::Gate::Bounded;
  if (onlyTenantsAct && cluster.objects.tls[Owner].signer != ca.signer &&
      cluster.now >= cluster.caMadeAt[ca.signer - 1] + (waits ? scenario_.bound() : scenario_.delay)) {
    throw Violation(Breach::LateSwitch, "a holder in another namespace delays the switch past its bound");
  }
}

void Model::checkMended(World world, std::size_t replica) {
  const auto certificate = world.slots[replica].view.certificate;
  runPass(world, world.slots[replica]);
  const auto& cluster = world.cluster;
  for (const auto object : {FirstTarget, SecondTarget}) {
    const auto& target = cluster.objects.targets[object];
    const CaSet missing = served(cluster) & ~target.bundle() & ~cluster.forgotten[certificate];
    if (target.exists && has(scenario_.holdersOf(certificate) & ~cluster.unwritten, object) && missing != 0) {
      throw Violation(Breach::Other,
                      fmt::format("the next pass does not put CA {} back into a target", describeCas(missing)));
    }
  }
}

void Model::checkLiveness(World& world) {
  for (const auto& replica : world.replicas()) {
    if (world.hasStarted(replica)) {
      checkMended(world, world.indexOf(replica));
    }
  }
  for (int ticks = 0; ticks <= 2 * scenario_.longestDelay(); ++ticks) {
    if (runToRest(world)) {
      return;
    }
    advance(world);
  }
  throw Violation(Breach::Other, "a certificate does not become sound");
}

} // namespace certkeeper::model
