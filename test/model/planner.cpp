#include "planner.hpp"

#include <utility>

namespace certkeeper::model {
namespace {

using rotation::Bundle, rotation::Fingerprint, rotation::WriteCa;

/// The planner's wait for trust when there is no leaf, so that a delay of two ticks is longer than that.
constexpr Duration tickLength = 2s;
constexpr WallTime origin = std::chrono::sys_days(std::chrono::year(2030) / 1 / 1);

Fingerprint fingerprint(CaId ca) { return std::to_string(ca); }
CaId idOf(const Fingerprint& root) { return root == WriteCa::newCa ? 0 : static_cast<CaId>(root.front() - '0'); }

CaSet setOf(const Bundle& bundle) {
  CaSet set = 0;
  for (const auto& root : bundle) {
    set |= only(idOf(root));
  }
  return set;
}

std::set<Fingerprint> fingerprints(CaSet set) {
  std::set<Fingerprint> roots;
  for (CaId ca = 1; ca <= maxCas; ++ca) {
    if ((set & only(ca)) != 0) {
      roots.insert(fingerprint(ca));
    }
  }
  return roots;
}

std::string nameOf(Certificate certificate) { return certificate == Owner ? "owner" : "member"; }

rotation::Policy policyOf(const Scenario& scenario, Certificate certificate) {
  rotation::Policy policy{.ns = certificate == Member && scenario.foreign ? "tenant" : "home",
                          .caSecret = "ca",
                          .caNamespace = "home",
                          .tlsSecret = nameOf(certificate),
                          .caValidity = scenario.caValidity() * tickLength,
                          .tlsValidity = scenario.tlsValidity(certificate) * tickLength,
                          .caRenewBefore = scenario.caRenewBefore() * tickLength,
                          .renewBefore = scenario.renewBefore(certificate) * tickLength,
                          .propagationDelay = scenario.delayOf(certificate) * tickLength,
                          .externalCa = scenario.usersCa || (scenario.selfSigned && certificate == Member),
                          .selfSigned = scenario.isSelfSigned(certificate),
                          .targetsOptIn = scenario.sharing == Sharing::Operator};
  if (scenario.retireAfter > 0) {
    policy.retireAfter = scenario.retireAfter * tickLength;
  }
  return policy;
}

} // namespace

WallTime timeAt(int tick) { return origin + tick * tickLength; }

Planner::Planner(const Scenario& scenario)
    : scenario_(scenario), policies_{policyOf(scenario, Owner), policyOf(scenario, Member)}, reports_(alone + 1) {
  number(rotation::CaHistory());
}

std::uint32_t Planner::number(const rotation::CaHistory& history) {
  const auto [entry, added] = historyNumbers_.try_emplace({history.records, history.requests}, histories_.size());
  if (added) {
    histories_.push_back(history);
    auto& current = currentRoots_.emplace_back();
    for (const auto& [root, record] : history.records) {
      current |= record.switchedAt ? 0 : only(idOf(root));
    }
  }
  return entry->second;
}

Report Planner::number(const std::optional<rotation::Member>& member) {
  if (!member) {
    return takesNoPart;
  }
  auto found = std::ranges::find(reports_, *member);
  if (found == reports_.end()) {
    found = reports_.insert(found, *member);
  }
  return static_cast<Report>(found - reports_.begin());
}

CaSet Planner::rootsYetToSign(const View& view) const {
  const auto& ca = view.objects.ca;
  const CaSet unstored = only(view.unstored) | currentRoots_[view.unstoredHistory];
  return (only(ca.signer) | currentRoots_[ca.history] | unstored) & ~only(view.tls().signer);
}

rotation::Signer Planner::signer(CaId ca, const Cluster& cluster) const {
  const auto madeAt = timeAt(cluster.caMadeAt[ca - 1]);
  const auto notAfter = madeAt + policies_[Owner].caValidity;
  return {fingerprint(ca), {fingerprint(ca), notAfter}, madeAt - rotation::backdatedBy, notAfter};
}

void Planner::observeSecret(const View& view, Object object, rotation::SecretFacts& facts) const {
  const auto& secret = view.objects.secret(object);
  if (secret.keeper == asKeeper(view.certificate)) {
    facts.owner = rotation::Owner::Us;
  } else if (secret.exists()) {
    facts.owner = secret.keeper == Keeper::User ? rotation::Owner::User : rotation::Owner::OtherCertificate;
  }
  facts.writable = !has(view.refused, object);
  facts.history = histories_[secret.history];
  facts.bundle = fingerprints(secret.bundle);
}

void Planner::observeCa(const View& view, const Cluster& cluster, rotation::CaFacts& facts) const {
  const auto& ca = view.objects.ca;
  const auto signerIfAny = [&](CaId id) { return id == 0 ? std::nullopt : std::optional(signer(id, cluster)); };
  if (scenario_.isSelfSigned(view.certificate)) {
    facts.signer = signerIfAny(ca.exists() ? ca.signer : view.unstored);
    facts.owner = facts.signer ? rotation::Owner::Us : rotation::Owner::Nobody;
    facts.history = histories_[ca.exists() ? ca.history : view.unstoredHistory];
    return;
  }
  observeSecret(view, CaSecret, facts);
  facts.signer = signerIfAny(ca.signer);
  facts.previous = signerIfAny(ca.previous);
  facts.holdsKey = ca.signer != 0;
  facts.holdsPreviousKey = ca.previous != 0;
  facts.ownersRenewBefore = policies_[Owner].caRenewBefore;
  facts.isTlsSecret = scenario_.selfSigned && ca.exists();
}

void Planner::observeTargets(const View& view, const Cluster& cluster, rotation::Observed& seen) const {
  const auto maker = scenario_.usersCa ? rotation::TrustedCa::Maker::Stranger : rotation::TrustedCa::Maker::Us;
  for (const auto object : {FirstTarget, SecondTarget}) {
    const auto& target = view.objects.targets[object];
    if (!target.exists) {
      continue;
    }
    rotation::BundleField field;
    for (const auto& root : fingerprints(target.bundle())) {
      const auto ca = signer(idOf(root), cluster);
      field.cas.push_back({root, ca.notBefore, ca.notAfter, maker, target.ticksOf(idOf(root)) * tickLength});
      seen.available.insert(root);
    }
    seen.targets.push_back({.name = std::to_string(object),
                            .fields = {std::move(field)},
                            .writable = !has(view.refused, object),
                            .gate = object == FirstTarget ? scenario_.gate : rotation::Gate::Required});
  }
}

/// This does the work of `controllers::MemberIndex`.
void Planner::observeMember(const View& view, Report other, rotation::Observed& seen) const {
  if (other == alone) {
    return;
  }
  auto members = std::make_shared<rotation::Members>();
  if (other != takesNoPart) {
    auto& member = (*members)[nameOf(otherThan(view.certificate))] = reports_[other];
    const bool joinedLate = (view.arrivedBeforeJoin & only(view.objects.ca.signer)) != 0;
    member.foreign = view.certificate == Owner && scenario_.foreign;
    member.joinedAt = joinedLate ? MonotonicTime::max() : MonotonicTime::min();
  }
  seen.members = std::move(members);
  seen.self = nameOf(view.certificate);
}

rotation::Observed Planner::observe(const View& view, const Cluster& cluster) const {
  const auto& [ca, tls] = std::tie(view.objects.ca, view.tls());
  rotation::Observed seen;
  observeCa(view, cluster, seen.ca);
  observeSecret(view, secretOf(view.certificate), seen.tls);
  if (tls.signer != 0) {
    const auto from = signer(tls.signer, cluster);
    seen.tls.leaf =
        rotation::Leaf{"leaf", from.id, from.root, timeAt(tls.leafIssued) - rotation::backdatedBy, timeAt(tls.leafEnd)};
  }
  seen.tls.externalSigner = tls.externalSigner;
  if (ca.request != 0 && seen.ca.owner != rotation::Owner::OtherCertificate) {
    seen.requests.push_back({rotation::Request::Kind::Ca, std::to_string(ca.request)});
  }
  if (tls.request != 0) {
    seen.requests.push_back({rotation::Request::Kind::Leaf, std::to_string(tls.request)});
  }
  seen.available = fingerprints(ca.bundle | tls.bundle | view.rememberedBundle | only(ca.signer) | only(ca.previous) |
                                only(view.unstored));
  seen.memory.history = histories_[view.rememberedHistory];
  seen.memory.externalSigner = view.rememberedExternalSigner;
  seen.monotonicNow = MonotonicTime(cluster.now * tickLength);
  for (const auto& root : fingerprints(view.arrived.bundle())) {
    seen.arrivals[root] = {view.arrived.ticksOf(idOf(root)) * tickLength,
                           view.inOwnBundle.ticksOf(idOf(root)) * tickLength};
  }
  observeTargets(view, cluster, seen);
  return seen;
}

Write Planner::translate(const rotation::WriteTarget& write, const View& view, Tick /*now*/) {
  const bool first = write.index == 0 && view.objects.targets[FirstTarget].exists;
  return {{.bundle = setOf(write.bundles.front())}, first ? FirstTarget : SecondTarget};
}

Write Planner::translate(const WriteCa& write, const View& view, Tick now) {
  const auto object = scenario_.isSelfSigned(view.certificate) ? TlsSecret : CaSecret;
  auto ca = view.objects.secret(object);
  ca.history = number(write.history);
  if (write.onlyHistory) {
    return {ca, CaSecret};
  }
  if (write.previous != WriteCa::PreviousFrom::Stored && object == CaSecret) {
    ca.previous = write.previous == WriteCa::PreviousFrom::StoredSigner ? ca.signer : 0;
  }
  ca.keeper = asKeeper(view.certificate);
  ca.bundle = setOf(write.bundle);
  const bool issues = write.signer == WriteCa::SignerFrom::New;
  // Until `makeCa`, this says when the new CA was made.
  ca.leafIssued = issues ? now : 0;
  return {ca, object, issues ? Issues::Ca : Issues::Nothing};
}

Write Planner::translate(const rotation::WriteTls& write, const View& view, Tick now) {
  auto tls = view.tls();
  if (write.leaf) {
    tls.signer = idOf(write.leaf->signer.id);
    tls.leafIssued = now;
    tls.leafEnd = static_cast<Tick>((write.leaf->notAfter - origin) / tickLength);
  }
  tls.keeper = asKeeper(view.certificate);
  tls.history = number(write.history);
  tls.bundle = setOf(write.bundle);
  tls.externalSigner = write.externalSigner;
  return {tls, secretOf(view.certificate), write.leaf ? Issues::Leaf : Issues::Nothing};
}

const Decision& Planner::decide(const View& view, Report other, const Cluster& cluster) {
  const auto key = hashOf(view, hashOf(cluster.caMadeAt, (std::uint64_t{other} << 8U) + cluster.now));
  const auto [entry, added] = decisions_.try_emplace(key);
  auto& decision = entry->second;
  if (!added) {
    return decision;
  }
  auto policy = policies_[view.certificate];
  auto seen = observe(view, cluster);
  observeMember(view, other, seen);
  disable(scenario_.disabled, view.certificate, policy, seen);
  const auto planned = rotation::plan(policy, seen, timeAt(cluster.now));
  const auto inOurTerms = [&](const auto& write) { return this->translate(write, view, cluster.now); };
  decision = {.write = planned.step ? std::visit(inOurTerms, *planned.step) : Write(),
              .reads = planned.reads,
              .report = seen.members ? number(planned.member) : unreported,
              .rememberedHistory = number(planned.memory.history),
              .rememberedBundle = setOf(planned.bundle),
              .rememberedExternalSigner = planned.memory.externalSigner,
              .settled = planned.sound && !planned.switchPending,
              .next = planned.next ? planned.next->at : WallTime::max()};
  return decision;
}

CaId Planner::makeCa(Secret& secret, Cluster& cluster) {
  cluster.caMadeAt[cluster.casMade] = std::exchange(secret.leafIssued, 0);
  const CaId made = ++cluster.casMade;
  WriteCa write{.history = histories_[secret.history]};
  write.bind(fingerprint(made));
  secret.history = number(write.history);
  secret.bundle |= only(made);
  return made;
}

} // namespace certkeeper::model
