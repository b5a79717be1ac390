#include "planner.hpp"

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

} // namespace

WallTime timeAt(int tick) { return origin + tick * tickLength; }

Planner::Planner(const Scenario& scenario) : scenario_(scenario) {
  spec_.caValidity = scenario.caValidity() * tickLength;
  spec_.tlsValidity = scenario.tlsValidity() * tickLength;
  spec_.caRenewBefore = scenario.caRenewBefore() * tickLength;
  spec_.renewBefore = scenario.renewBefore() * tickLength;
  spec_.propagationDelay = scenario.disabled == Disabled::TrustFirst ? 0s : scenario.delay * tickLength;
  spec_.externalCa = scenario.usersCa;
  if (scenario.retireAfter > 0 || scenario.disabled == Disabled::RetireLast) {
    spec_.retireAfter = scenario.retireAfter * tickLength;
  }
  number({});
}

std::uint32_t Planner::number(const rotation::CaHistory& history) {
  const auto [entry, added] = historyNumbers_.try_emplace({history.records, history.requests}, histories_.size());
  if (added) {
    histories_.push_back(history);
  }
  return entry->second;
}

rotation::Signer Planner::signer(CaId ca, const Cluster& cluster) const {
  const auto madeAt = timeAt(cluster.caMadeAt[ca - 1]);
  const auto notAfter = madeAt + spec_.caValidity;
  return {fingerprint(ca), {fingerprint(ca), notAfter}, madeAt - rotation::backdatedBy, notAfter};
}

void Planner::observeSecret(const Secret& secret, rotation::SecretFacts& facts) const {
  if (secret.holder != Holder::Nobody) {
    facts.owner = secret.holder == Holder::Us ? rotation::Owner::Us : rotation::Owner::User;
  }
  facts.history = histories_[secret.history];
  facts.bundle = fingerprints(secret.bundle);
}

void Planner::observeTargets(const View& view, const Cluster& cluster, rotation::Observed& seen) const {
  const auto maker = scenario_.usersCa ? rotation::TrustedCa::Maker::Stranger : rotation::TrustedCa::Maker::Us;
  const CaSet known = view.objects.ca.bundle | view.objects.tls.bundle | view.rememberedBundle;
  const CaSet visible = scenario_.disabled == Disabled::LeaveUnknownCas ? known : CaSet{0xFF};
  for (const auto object : {FirstTarget, SecondTarget}) {
    const auto& target = view.objects.targets[object];
    if (!target.exists) {
      continue;
    }
    rotation::BundleField field;
    for (const auto& root : fingerprints(target.bundle() & visible)) {
      const auto ca = signer(idOf(root), cluster);
      const auto holds = [&root](CaSet held) { return (held & only(idOf(root))) != 0; };
      const auto ticks = std::ranges::count_if(target.heldFor, holds) - 1;
      field.cas.push_back({root, ca.notBefore, ca.notAfter, maker, ticks * tickLength});
      seen.available.insert(root);
    }
    seen.targets.push_back({.fields = {std::move(field)}, .writable = (view.refused & only(object)) == 0});
  }
}

rotation::Observed Planner::observe(const View& view, const Cluster& cluster) const {
  const auto& [ca, tls] = std::tie(view.objects.ca, view.objects.tls);
  rotation::Observed seen;
  observeSecret(ca, seen.ca);
  observeSecret(tls, seen.tls);
  if (ca.signer != 0) {
    seen.ca.signer = signer(ca.signer, cluster);
    seen.ca.holdsKey = true;
  }
  if (ca.previous != 0) {
    seen.ca.previous = signer(ca.previous, cluster);
    seen.ca.holdsPreviousKey = true;
  }
  if (tls.signer != 0) {
    const auto from = signer(tls.signer, cluster);
    seen.tls.leaf =
        rotation::Leaf{"leaf", from.id, from.root, timeAt(tls.leafIssued) - rotation::backdatedBy, timeAt(tls.leafEnd)};
  }
  seen.tls.externalSigner = tls.externalSigner;
  for (const auto& [token, kind] :
       {std::pair(ca.request, rotation::Request::Kind::Ca), {tls.request, rotation::Request::Kind::Leaf}}) {
    if (token != 0) {
      seen.requests.push_back({kind, std::to_string(token)});
    }
  }
  seen.available = fingerprints(ca.bundle | tls.bundle | view.rememberedBundle | only(ca.signer) | only(ca.previous));
  seen.memory.history = histories_[view.rememberedHistory];
  seen.memory.externalSigner = view.rememberedExternalSigner;
  observeTargets(view, cluster, seen);
  return seen;
}

Write Planner::translate(const rotation::Step& step, const View& view, Tick now) {
  if (const auto* write = std::get_if<rotation::WriteTarget>(&step)) {
    const bool first = write->index == 0 && view.objects.targets[FirstTarget].exists;
    return {{.bundle = setOf(write->bundles.front())}, first ? FirstTarget : SecondTarget};
  }
  if (const auto* write = std::get_if<WriteCa>(&step)) {
    auto ca = view.objects.ca;
    if (write->previous != WriteCa::PreviousFrom::Stored) {
      ca.previous = write->previous == WriteCa::PreviousFrom::StoredSigner ? ca.signer : 0;
    }
    ca.holder = Holder::Us;
    ca.history = number(write->history);
    ca.bundle = setOf(write->bundle);
    const bool issues = write->signer == WriteCa::SignerFrom::New;
    // Until `bind`, this says when the new CA was made.
    ca.leafIssued = issues ? now : 0;
    return {ca, CaSecret, issues};
  }
  const auto& write = std::get<rotation::WriteTls>(step);
  auto tls = view.objects.tls;
  if (write.leaf) {
    tls.signer = idOf(write.leaf->signer.id);
    tls.leafIssued = now;
    tls.leafEnd = static_cast<Tick>((write.leaf->notAfter - origin) / tickLength);
  }
  tls.holder = Holder::Us;
  tls.history = number(write.history);
  tls.bundle = setOf(write.bundle);
  tls.externalSigner = write.externalSigner;
  return {tls, TlsSecret, write.leaf.has_value()};
}

const Decision& Planner::decide(const View& view, const Cluster& cluster) {
  const auto [entry, added] = decisions_.try_emplace(hashOf(view, hashOf(cluster.caMadeAt, mix(cluster.now + 1U))));
  auto& decision = entry->second;
  if (added) {
    const auto planned = rotation::plan(spec_, observe(view, cluster), timeAt(cluster.now));
    decision = {.write = planned.step ? translate(*planned.step, view, cluster.now) : Write(),
                .reads = planned.reads,
                .rememberedHistory = number(planned.memory.history),
                .rememberedBundle = setOf(planned.bundle),
                .rememberedExternalSigner = planned.memory.externalSigner,
                .settled = planned.sound && !planned.switchPending,
                .next = planned.next ? planned.next->at : WallTime::max()};
  }
  return decision;
}

void Planner::bind(Secret& secret, CaId made) {
  WriteCa write{.history = histories_[secret.history]};
  write.bind(fingerprint(made));
  secret.history = number(write.history);
  secret.signer = made;
  secret.bundle |= only(made);
  secret.leafIssued = 0;
}

} // namespace certkeeper::model
