#include "rotation/plan.hpp"

#include "base/text.hpp"
#include "rotation/ca_phase.hpp"
#include "rotation/decisions.hpp"
#include "rotation/retirement.hpp"
#include "rotation/sharing.hpp"

#include <algorithm>

namespace certkeeper::rotation {
namespace {

ProcessMemory remember(const CaState& state) {
  const auto& [tls, before] = std::tie(state.seen.tls, state.seen.memory);
  ProcessMemory memory{
      .history = state.history,
      .externalSigner = state.signerIsExternal(),
      .sawLeafMatchingSpec = before.sawLeafMatchingSpec || (tls.owner == Owner::Us && tls.leaf && !tls.leaf->offSpec),
      .sawOwnLayout = before.sawOwnLayout || (tls.owner == Owner::Us && !tls.otherLayout),
      .appliedCaSettings =
          before.appliedCaSettings || (state.seen.ca.owner == Owner::Us && !state.seen.ca.otherSettings),
      .appliedTlsSettings = before.appliedTlsSettings || (tls.owner == Owner::Us && !tls.otherSettings),
      .removals = before.removals,
      .thinnedTargets = before.thinnedTargets,
      .usersLeaf = !state.managesLeaf && (tls.owner == Owner::User || before.usersLeaf)};
  std::erase_if(memory.removals,
                [&state](const auto& entry) { return state.history.find(entry.first.first) == nullptr; });
  if (tls.otherLayout) {
    memory.otherLayoutSince = before.otherLayoutSince.value_or(state.now);
  }
  if (memory.usersLeaf && tls.owner == Owner::Nobody) {
    memory.usersLeafGoneAt = before.usersLeafGoneAt.value_or(state.now);
  }
  return memory;
}

/// A Secret that is being created needs no live read, since the create fails if it exists.
Reads readsFor(const CaState& state, const Step& step) {
  const auto& seen = state.seen;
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
    switches = state.leaf ? state.leaf->root.id != root : !state.history.find(root)->activeSince;
  }
  // The write fails if the TLS Secret has changed, so the members of a shared CA, who may be thousands, save that read.
  return {.targets = switches, .tls = seen.tls.owner != Owner::Nobody && !state.followsOwner(), .ca = true};
}

/// Collects the parts' results. Of the writes, the first that is proposed for a writable object becomes the step.
struct PlanBuilder {
  template <class Write>
  void propose(std::optional<Write>& write, bool writable) {
    plan.blocked |= write && !writable;
    if (write && writable && !plan.step) {
      plan.step = std::move(*write);
    }
  }

  void expect(const Deadline& deadline) {
    if (deadline.at > now) {
      plan.next = lesserOfThoseSet(plan.next, std::optional(deadline));
    }
  }

  void add(const Findings& findings) {
    std::ranges::for_each(findings.deadlines, [this](const Deadline& deadline) { expect(deadline); });
    plan.notices.insert(plan.notices.end(), findings.notices.begin(), findings.notices.end());
  }

  WallTime now;
  Plan plan;
};

/// Reports the objects that still lack the new CA after we have written everything that we can.
void reportWait(const CaState& state, Plan& plan) {
  const auto& trust = state.trust;
  // Only the owner of a shared CA raises the Event, because thousands of certificates may share it.
  const bool quiet = awaitsOwner(state, state.signer->root.id);
  if (state.switchAt.event == Deadline::Event::ForcedSwitch && !trust.holdouts.empty()) {
    plan.held = true;
    // Waiting for another certificate's target is only a warning, because calls to this certificate still work.
    const bool ours = !trustOfOwnHolders(state, state.signer->root.id).holdouts.empty();
    plan.notices.push_back({ours ? Notice::Severity::Problem : Notice::Severity::Warning, Notice::Phase::Trust,
                            "RotationHeld",
                            fmt::format("the CA rotation of {} is waiting, because {} does not trust the new CA yet: "
                                        "fix that before {}, when certkeeper starts to sign with the new CA anyway",
                                        state.tlsName(), join(trust.holdouts), formatTime(state.switchAt.at)),
                            quiet && !ours});
  }
  if (!trust.late.empty()) {
    plan.notices.push_back(
        {Notice::Severity::Warning, Notice::Phase::Trust, "HolderSkipped",
         fmt::format(
             "certkeeper cannot give {} the new CA of {}. A CA rotation waits only {} for an object in another "
             "namespace: make it writable, or its clients will reject the new certificates",
             join({trust.late.begin(), trust.late.begin() + std::min<std::ptrdiff_t>(std::ssize(trust.late), 10)}),
             state.caName(), formatDuration(boundedDelays * state.policy.propagationDelay)),
         quiet});
  }
}

Plan maintain(const CaState& state) {
  const auto& seen = state.seen;
  PlanBuilder builder{state.now};
  auto& plan = builder.plan;
  plan.usable = state.leaf.has_value();
  plan.sound = plan.usable && (seen.tls.unloadable.empty() || state.policy.writesFiles);
  // Any namespace can opt in to the bundle, so targets in other namespaces come last and do not affect readiness.
  const auto optional = [&](std::size_t index) { return state.policy.targetsOptIn && seen.targets[index].foreign(); };

  std::vector<WriteTarget> trustWrites;
  for (std::size_t index = 0; index < seen.targets.size(); ++index) {
    auto trust = planTrust(state, index);
    builder.add(trust);
    plan.targets.push_back(trust.verdict);
    plan.sound &= trust.verdict.trustsLeaf || optional(index);
    if (trust.write) {
      trustWrites.push_back(std::move(*trust.write));
    }
  }
  // The targets that a rotation waits for come first, so that many optional targets cannot delay them.
  std::ranges::stable_sort(trustWrites, {}, [&seen](const WriteTarget& write) {
    return std::pair(seen.targets[write.index].gate == Gate::None, !write.restoresLeaf);
  });
  const auto proposeTargets = [&](bool optionalOnes) {
    const bool first = !plan.step;
    for (auto& write : trustWrites) {
      if (optional(write.index) != optionalOnes) {
        continue;
      }
      const bool writable = seen.targets[write.index].writable;
      if (first && plan.step && writable) {
        plan.moreTargets.push_back(std::move(write));
      } else {
        std::optional step(std::move(write));
        builder.propose(step, writable);
      }
    }
  };
  auto ca = planCa(state);
  auto leaf = planLeaf(state);
  auto retirements = scheduleRetirements(state);
  builder.add(ca);
  plan.switchPending =
      state.phase == CaPhase::Publishing || (leaf.write && leaf.write->reason == Reason::SignerChanged);

  // Trust comes before any Secret, since a webhook that has lost its bundle may be refusing writes to Secrets.
  proposeTargets(false);
  if (ca.write && ca.write->changesSigner()) {
    builder.propose(ca.write, seen.ca.writable);
  }
  builder.expect(state.switchAt);
  auto notice = planNoticeToOwner(state, leaf.write && seen.tls.writable ? leaf.write->leaf : std::nullopt);
  builder.propose(notice, true);
  builder.propose(leaf.write, seen.tls.writable);
  if (state.phase == CaPhase::Publishing && !plan.step) {
    reportWait(state, plan);
  }
  builder.propose(ca.write, seen.ca.writable);
  proposeTargets(true);

  builder.add(leaf);
  builder.add(retirements);
  plan.reads = plan.step ? readsFor(state, *plan.step) : Reads();
  plan.held |= state.role != CaRole::Ignore && !state.heldBy.empty();
  plan.awaitsProbes = retirements.awaitsProbes;
  plan.awaitsMembers = state.phase == CaPhase::Publishing || retirements.overdue;
  plan.member = seen.members ? describeAsMember(state) : std::nullopt;
  plan.leafPropagating = leaf.propagating;
  plan.bundle = state.bundle;
  plan.retirements = std::move(retirements.times);
  plan.ca = ca.lifetime;
  plan.leaf = leaf.lifetime;
  plan.memory = remember(state);
  return std::move(plan);
}

/// Turns `plan` into one that removes our CAs from the targets, and keeps what it reports about the certificate.
Plan withdraw(const CaState& state, const Intent& intent, Plan plan) {
  plan.step.reset();
  plan.moreTargets.clear();
  plan.reads = {};
  plan.blocked = false;
  plan.notices.clear();
  // This certificate injects no more roots, so the others that share its CA must not wait for it.
  plan.member.reset();
  for (std::size_t index = 0; index < state.seen.targets.size(); ++index) {
    const auto& target = state.seen.targets[index];
    auto write = planWithdrawal(state, index, intent.spared);
    plan.blocked |= write && (!target.foreign() || (target.writable && intent.awaitsOtherNamespaces));
    if (write && target.writable && !plan.step) {
      plan.step = std::move(*write);
    }
  }
  return plan;
}

} // namespace

Plan plan(const Policy& policy, const Observed& observed, WallTime now, const Intent& intent) {
  const auto state = classify(policy, observed, now);
  auto plan = maintain(state);
  if (intent.goal == Intent::Goal::Withdraw) {
    return withdraw(state, intent, std::move(plan));
  }
  const auto unready = [](const Target& target) { return target.fields.empty(); };
  if (intent.goal == Intent::Goal::AwaitTargets && plan.step && std::ranges::any_of(observed.targets, unready)) {
    plan.step.reset();
    plan.blocked = true;
  }
  return plan;
}

} // namespace certkeeper::rotation
