#include "rotation/plan.hpp"

#include "situation.hpp"

#include <algorithm>

namespace certkeeper::rotation::old {
namespace {

ProcessMemory remember(const Situation& situation) {
  const auto& [tls, before] = std::tie(situation.seen.tls, situation.seen.memory);
  ProcessMemory memory{.history = situation.history,
                       .externalSigner = signerIsExternal(situation),
                       .sawLeafMatchingSpec =
                           before.sawLeafMatchingSpec || (tls.owner == Owner::Us && tls.leaf && !tls.leaf->offSpec),
                       .sawOwnLayout = before.sawOwnLayout || (tls.owner == Owner::Us && !tls.otherLayout),
                       .removals = before.removals,
                       .usersLeaf = !situation.managesLeaf && (tls.owner == Owner::User || before.usersLeaf)};
  std::erase_if(memory.removals,
                [&situation](const auto& entry) { return situation.history.find(entry.first.first) == nullptr; });
  if (tls.otherLayout) {
    memory.otherLayoutSince = before.otherLayoutSince.value_or(situation.now);
  }
  if (memory.usersLeaf && tls.owner == Owner::Nobody) {
    memory.usersLeafGoneAt = before.usersLeafGoneAt.value_or(situation.now);
  }
  return memory;
}

void noteUnreadable(const SecretFacts& secret, const std::string& name, Notice::Phase phase, Plan& plan) {
  if (secret.owner == Owner::Unknown) {
    plan.notices.push_back({secret.misconfigured ? Notice::Severity::Lasting : Notice::Severity::Problem, phase,
                            "SecretUnreadable", fmt::format("{} {}", name, secret.defect)});
  }
}

void noteYield(const Situation& situation, Plan& plan) {
  plan.notices.push_back(
      {Notice::Severity::Warning, Notice::Phase::Leaf, "OtherSettings",
       fmt::format("another replica now keeps {} with another CA Secret or other keys: leaving it to "
                   "that one until {}. Restart this one to take it back",
                   situation.tlsName(), formatTime(*situation.yieldsUntil))});
  const auto& leaf = *situation.seen.tls.leaf;
  plan.leaf = Lifetime{leaf.notAfter, situation.leafDue(leaf), false};
  expect(situation, plan, *situation.yieldsUntil, Deadline::Event::Review);
}

bool everyTargetTrustsLeaf(const Situation& situation, const Plan& plan) {
  for (std::size_t index = 0; index < plan.targets.size(); ++index) {
    if (!plan.targets[index].trustsLeaf && !(situation.spec.targetsOptIn && situation.seen.targets[index].foreign)) {
      return false;
    }
  }
  return true;
}

/// A write is guarded by the version of its own object, and a create by `AlreadyExists`.
Reads readsFor(const Situation& situation, const Step& step) {
  const auto& seen = situation.seen;
  if (std::holds_alternative<WriteCa>(step) && seen.ca.owner == Owner::Nobody) {
    return {};
  }
  const auto* write = std::get_if<WriteTls>(&step);
  if (write == nullptr) {
    return {.tls = true, .ca = true};
  }
  bool switches = false;
  if (write->leaf) {
    const auto& root = write->leaf->signer.root.id;
    switches = situation.leaf ? situation.leaf->root.id != root : !situation.history.find(root)->activeSince;
  }
  return {.targets = switches, .tls = seen.tls.owner != Owner::Nobody, .ca = true};
}

} // namespace

void propose(Plan& plan, bool writable, Step step) {
  plan.blocked |= !writable;
  if (writable && !plan.step) {
    plan.step = std::move(step);
  }
}

void expect(const Situation& situation, Plan& plan, WallTime at, Deadline::Event event) {
  // At the same moment, what we do says more than what merely happens.
  if (at > situation.now && (!plan.next || std::pair(at, event) < std::pair(plan.next->at, plan.next->event))) {
    plan.next = Deadline{at, event};
  }
}

bool signerIsExternal(const Situation& situation) {
  if (situation.role == CaRole::Keep || situation.role == CaRole::Adopt) {
    return false;
  }
  return situation.signer || situation.seen.tls.externalSigner || situation.seen.memory.externalSigner;
}

std::optional<Reason> whyRecordsDiffer(const Situation& situation, const SecretFacts& secret,
                                       const CaHistory& history) {
  if (secret.bundle != std::set(situation.bundle.begin(), situation.bundle.end())) {
    return Reason::BundleChanged;
  }
  return secret.needsRewrite || secret.history != history ? std::optional(Reason::RecordsChanged) : std::nullopt;
}

Plan plan(const Policy& spec, const Observed& observed, WallTime now) {
  const auto situation = assess(spec, observed, now);
  Plan plan{.usable = situation.leaf.has_value(), .bundle = situation.bundle, .memory = remember(situation)};

  // Trust comes before any Secret: the webhook that has lost its bundle may be refusing those writes.
  auto lesserTrust = planTrust(situation, plan);
  planCa(situation, plan);
  if (situation.role != CaRole::Ignore) {
    planLeaf(situation, plan);
    planTlsRecords(situation, plan);
    planCaRecords(situation, plan);
    planRetirements(situation, plan);
  } else if (situation.yieldsUntil) {
    noteYield(situation, plan);
  } else if (observed.tls.owner == Owner::User && !situation.managesLeaf) {
    planUsersLeaf(situation, plan);
  } else {
    noteUnreadable(observed.ca, situation.caName(), Notice::Phase::Ca, plan);
    noteUnreadable(observed.tls, situation.tlsName(), Notice::Phase::Leaf, plan);
    if (const auto goneAt = plan.memory.usersLeafGoneAt) {
      expect(situation, plan, *goneAt + usersLeafGrace, Deadline::Event::Review);
    }
  }
  if (lesserTrust) {
    propose(plan, true, std::move(*lesserTrust));
  }
  if (plan.step) {
    plan.reads = readsFor(situation, *plan.step);
  }
  plan.sound = plan.usable && everyTargetTrustsLeaf(situation, plan);
  return plan;
}

} // namespace certkeeper::rotation::old
