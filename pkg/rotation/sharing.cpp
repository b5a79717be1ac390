#include "rotation/sharing.hpp"

#include "rotation/ca_phase.hpp"
#include "rotation/retirement.hpp"

#include <algorithm>

namespace certkeeper::rotation {
namespace {

const Members& membersOf(const CaState& state) {
  static const Members none;
  return state.seen.members ? *state.seen.members : none;
}

/// Under an intermediate CA, the next root arrives in the owner's bundle before any signer is from it.
Fingerprint nextRootOf(const CaState& state) {
  auto next = state.signer ? state.signer->root.id : Fingerprint();
  const auto& ca = state.seen.ca;
  if (ca.isTlsSecret && !ca.previous) {
    WallTime newest;
    for (const auto& [root, record] : ca.history.records) {
      if (!record.activeSince && !record.switchedAt && record.addedAt >= newest) {
        std::tie(next, newest) = std::tie(root, record.addedAt);
      }
    }
  }
  return next;
}

std::string stuckHolder(const CaState& state, const Trust& trust) {
  const bool secretIsStuck = !state.seen.tls.writable || state.seen.tls.truststoreIsStuck;
  for (const auto& name : trust.holdouts) {
    const auto target = std::ranges::find(state.seen.targets, name, &Target::name);
    const bool isTarget = target != state.seen.targets.end();
    if (isTarget ? isStuck(*target) : name != state.tlsName() || secretIsStuck) {
      return name;
    }
  }
  return {};
}

std::vector<RootInUse> rootsInUseOf(const CaState& state) {
  std::vector<RootInUse> roots;
  for (const auto& [root, record] : state.history.records) {
    if (state.leaf && state.leaf->root.id == root) {
      roots.push_back({root, std::nullopt, state.leaf->notAfter});
    } else if (record.switchedAt && !record.retired) {
      roots.push_back({root, record.switchedAt, lastLeafEnd(record)});
    }
  }
  return roots;
}

} // namespace

void copyOwnersRoots(CaState& state) {
  if (!state.followsOwner()) {
    return;
  }
  for (const auto& [root, owners] : state.seen.ca.history.records) {
    if (owners.retired || !state.seen.ca.bundle.contains(root)) {
      continue;
    }
    // Only a missing record is copied. Otherwise each change to the owner's record would cause a write for every
    // member.
    state.history.records.try_emplace(root, CaRecord{.addedAt = owners.addedAt,
                                                     .notAfter = owners.notAfter,
                                                     .longestLeaf = owners.switchedAt ? owners.longestLeaf : 0ms,
                                                     .switchedAt = owners.switchedAt,
                                                     .retireBy = owners.retireBy});
  }
}

void inheritRequests(CaState& state) {
  const auto& [ca, leaf] = std::tie(state.seen.ca, state.seen.tls.leaf);
  const auto* inUse = leaf && ca.owner == Owner::OtherCertificate ? ca.history.find(leaf->root.id) : nullptr;
  if (inUse == nullptr || !state.signer) {
    return;
  }
  auto& next = state.history.records.at(state.signer->root.id);
  for (const auto& [root, owners] : ca.history.records) {
    if (owners.addedAt > inUse->addedAt) {
      next.forcesSwitch |= owners.forcesSwitch;
      next.retiresOthersAfter = lesserOfThoseSet(next.retiresOthersAfter, owners.retiresOthersAfter);
    }
  }
}

bool awaitsOwner(const CaState& state, const Fingerprint& root) {
  if (!state.followsOwner()) {
    return false;
  }
  const auto* record = state.seen.ca.history.find(root);
  return record == nullptr ? state.seen.ca.previous.has_value() : !record->activeSince;
}

bool membersUseOtherRoot(const CaState& state, const Fingerprint& root) {
  const auto sawRootAt = state.seen.monotonicNow - (root.empty() ? 0ms : state.arrivalOf(root).seenFor);
  const auto next = nextRootOf(state);
  bool found = false;
  for (const auto& [name, member] : membersOf(state)) {
    // A member that last reported before the CA was replaced may have stored its first leaf since then.
    const bool isOutdated = !member.nextRoot.empty() && member.nextRoot != next;
    const bool mayHaveLeaf = member.reported ? !member.leafRoot.empty() || isOutdated : member.joinedAt <= sawRootAt;
    if (!mayHaveLeaf || name == state.seen.self) {
      continue;
    }
    if (member.reported && member.leafRoot == root) {
      return false;
    }
    found = true;
  }
  return found;
}

void addMembers(const CaState& state, const Fingerprint& root, Trust& trust) {
  constexpr std::size_t maxNamed = 10;
  const auto delay = state.policy.propagationDelay;
  const auto sawRootAt = state.seen.monotonicNow - state.arrivalOf(root).seenFor;
  const auto self = membersOf(state).find(state.seen.self);
  const bool weAreTenant = self != membersOf(state).end() && self->second.foreign;
  // Every member goes through all the others here, and interned strings compare quickest.
  const Interned next(root);
  const Interned ourName(state.seen.self);
  const auto onWallClock = [&state](MonotonicTime time) { return state.now + (time - state.seen.monotonicNow); };
  for (const auto& [name, member] : membersOf(state)) {
    // A member that joins later gets the root with its first bundle, so we do not wait for it. Otherwise a stream of
    // new members could delay the rotation for ever.
    if (member.joinedAt > sawRootAt || member.leafRoot == next || name == ourName) {
      continue;
    }
    auto readyAt = member.underOwnIntermediate ? onWallClock(sawRootAt + boundedDelays * delay) : WallTime::max();
    if (member.nextRoot == next) {
      if (member.trustedSince) {
        readyAt = std::min(readyAt, onWallClock(*member.trustedSince + std::max(delay, member.delay)));
      }
      if (member.foreign) {
        readyAt = std::min(readyAt, onWallClock(member.sawNextRootAt + boundedDelays * delay));
      }
    }
    const bool stuck = !member.holdout.empty() && (member.nextRoot == next || member.nextRoot.empty());
    if (stuck) {
      // A certificate from another namespace must not learn the names of objects outside its own namespace.
      const bool mayName = !weAreTenant || name.view().starts_with(state.policy.ns + '/');
      if (auto& names = member.foreign ? trust.late : trust.holdouts; mayName && names.size() < maxNamed) {
        names.push_back(member.holdout.str());
      } else if (!member.foreign && names.empty()) {
        names.emplace_back("an object in the CA's namespace");
      }
      if (!member.foreign) {
        continue;
      }
      // A member that cannot use the CA never sees the next root, so its time limit starts when we saw that root.
      readyAt = member.nextRoot.empty() ? onWallClock(sawRootAt + boundedDelays * delay) : readyAt;
    }
    trust.othersReadyAt = std::max(trust.othersReadyAt, readyAt);
  }
}

WallTime membersNeedUntil(const CaState& state, const Fingerprint& root, std::optional<Duration> grace) {
  const auto& ours = *state.history.find(root);
  const Interned sought(root);
  const Interned ourName(state.seen.self);
  WallTime until;
  for (const auto& [name, member] : membersOf(state)) {
    const auto use = std::ranges::find(member.rootsInUse, sought, &RootInUse::root);
    // If a member has been stuck since this process started, we do not know which roots its Secret uses.
    const bool known = member.reported && (member.holdout.empty() || !member.rootsInUse.empty());
    if (name == ourName || (known && use == member.rootsInUse.end())) {
      continue;
    }
    auto needed = known ? use->leavesUntil : ours.notAfter;
    if (grace && known && use->switchedAt) {
      needed = std::min(needed, *use->switchedAt + *grace);
    }
    if (grace && member.foreign) {
      needed = std::min(needed, *ours.switchedAt + boundedDelays * state.policy.propagationDelay + *grace);
    }
    until = std::max(until, needed);
  }
  return std::min(until, ours.notAfter);
}

std::optional<WriteCa> planNoticeToOwner(const CaState& state, const std::optional<NewLeaf>& leaf) {
  const auto& [policy, ca] = std::tie(state.policy, state.seen.ca);
  const bool mayWrite = !policy.externalCa && !policy.caIsForeign() && !ca.isTlsSecret && ca.writable;
  if (state.role != CaRole::Borrow || !state.followsOwner() || !mayWrite || !state.signer) {
    return std::nullopt;
  }
  auto history = ca.history;
  for (auto& [root, record] : history.records) {
    const bool isNewest = root == state.signer->root.id;
    const bool signs = leaf && leaf->signer.root.id == root;
    // Our leaves' lifetime is recorded for the old roots too. The earlier record may have been lost with the CA Secret,
    // or the leaves may be from a release that wrote none.
    if (const auto* ours = state.history.find(root); ours != nullptr && !record.retired && (signs || !isNewest)) {
      record.longestLeaf = std::max(record.longestLeaf, ours->longestLeaf);
    }
    if (signs && leaf->signer.id != state.signer->id && record.leavesUntil < leaf->notAfter) {
      // The owner may already sign with the new CA, and counts the old leaves' lifetime from that moment. So we record
      // when our leaf expires, with a margin that saves the next members a write.
      record.leavesUntil = leaf->notAfter + std::max<Duration>(policy.propagationDelay, 1s);
    }
  }
  if (history == ca.history) {
    return std::nullopt;
  }
  return WriteCa{.history = std::move(history), .onlyHistory = true};
}

std::optional<Member> describeAsMember(const CaState& state) {
  // A self-signed certificate is not a member. It has no separate leaf that others must trust, and its renewal already
  // waits for its own targets.
  if (state.policy.selfSigned || (!state.managesLeaf && state.seen.tls.owner != Owner::Unknown)) {
    return std::nullopt;
  }
  Member member{.reported = true, .foreign = state.policy.caIsForeign(), .delay = state.policy.propagationDelay};
  member.leafRoot = state.leaf ? state.leaf->root.id : "";
  member.rootsInUse = rootsInUseOf(state);
  const auto next = nextRootOf(state);
  if (next.empty()) {
    // This member cannot sign. A missing CA Secret is about to be re-created, but any other cause blocks the rotation.
    member.holdout = state.seen.ca.owner == Owner::Nobody ? "" : state.tlsName();
    return state.seen.tls.owner == Owner::Nobody ? std::nullopt : std::optional(member);
  }
  if (next == member.leafRoot) {
    return member;
  }
  const auto trust = trustOfOwnHolders(state, next);
  const auto seenFor = state.arrivalOf(next).seenFor;
  member.nextRoot = next;
  member.sawNextRootAt = state.seen.monotonicNow - seenFor;
  member.holdout = stuckHolder(state, trust);
  if (trust.holdouts.empty()) {
    const auto boundedHeldFor = state.now - trust.othersReadyAt + member.delay;
    member.trustedSince = state.seen.monotonicNow - std::min(trust.heldFor.value_or(seenFor), boundedHeldFor);
  }
  return member;
}

} // namespace certkeeper::rotation
