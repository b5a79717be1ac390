// A CA rotation, from start to end:
//
//   Missing ──planCa──▶ Publishing ──planTrust, then time──▶ Ready ──planLeaf──▶ Steady ──planCa──▶ Publishing
//
// 1. planCa stores a new CA beside the previous one, when the CA is missing, due or asked for.
// 2. planTrust adds the new root to every target, and planLeaf to the TLS Secret's bundle. So does every certificate
//    that shares the CA. A leaf that is needed meanwhile comes from the previous CA.
// 3. Once every such holder has had the root for the propagation delay, the CA is ready. This file decides that.
// 4. planLeaf stores a leaf from the new CA, which is the switch. planCa then drops the previous key, which lets the
//    other certificates switch too (sharing.cpp).
// 5. The old root retires when its last leaf has expired (retirement.cpp), and planTrust takes it out of the targets.

#include "rotation/ca_phase.hpp"

#include "rotation/sharing.hpp"

namespace certkeeper::rotation {
namespace {

/// Without a working leaf, Pods may be waiting to start or calls may be failing, so the propagation delay is cut to
/// this.
constexpr Duration longestWaitWithoutLeaf = 2s;

/// Makes the new CA wait for the other certificates that share it, before it signs.
void awaitOthers(CaState& state, const Fingerprint& root) {
  addMembers(state, root, state.trust);
  if (awaitsOwner(state, root)) {
    state.trust.othersReadyAt = WallTime::max();
  }
}

/// Whether the targets and Secrets of other certificates may trust only an older root. A self-signed certificate that
/// was lost does not wait for them, because they cannot see its replacement until it is stored.
bool othersMayLack(const CaState& state, const Fingerprint& root) {
  return !state.policy.selfSigned &&
         ((awaitsOwner(state, root) && state.bundle.size() > 1) || membersUseOtherRoot(state, root));
}

WallTime lastChanceToSwitch(const CaState& state, WallTime end) {
  const auto usual = end - std::min(state.policy.renewBefore, state.policy.caRenewBefore) / 2;
  if (!state.signer || !(state.followsOwner() || state.seen.members)) {
    return usual;
  }
  // A leaf that expires together with a shared CA has its own renewal window, so that deadline may have passed when the
  // owner creates the next root. The targets then get half of the remaining time to trust it.
  const auto sawRootAt = state.now - state.arrivalOf(state.signer->root.id).seenFor;
  return usual > sawRootAt ? usual : sawRootAt + (end - sawRootAt) / 2;
}

Deadline whenToSwitch(CaState& state) {
  const auto& root = state.signer->root.id;
  const auto& [leaf, previous, trust] = std::tie(state.leaf, state.previous, state.trust);
  const auto& record = *state.history.find(root);
  Deadline ready{state.now, Deadline::Event::Switch};
  if ((leaf && leaf->root.id == root) || record.activeSince) {
    return ready;
  }
  // A target that we cannot read or write may still be making calls that the leaf serves.
  const bool leafIsInUse = leaf && !(leaf->servesNoCall && trust.holdouts.empty());
  if (leafIsInUse || previous) {
    awaitOthers(state, root);
    const auto end = std::max(leaf ? leaf->notAfter : WallTime(), previous ? previous->notAfter : WallTime());
    return whenTrusted(state, trust, end, record.forcesSwitch);
  }
  const auto delay = state.policy.propagationDelay;
  if (trust.heldFor && !state.nothingTrustedBut(root)) {
    ready.at = state.now - *trust.heldFor + std::min(delay, longestWaitWithoutLeaf);
  }
  if (othersMayLack(state, root)) {
    awaitOthers(state, root);
    const auto latest = state.now - state.arrivalOf(root).seenFor + boundedDelays * delay;
    ready.at = std::max(ready.at, trust.holdouts.empty() ? std::min(trust.othersReadyAt, latest) : latest);
  }
  return ready;
}

} // namespace

Trust trustOfOwnHolders(const CaState& state, const Fingerprint& root) {
  auto trust = state.trustIn(root);
  const auto& tls = state.seen.tls;
  // Clients may trust the bundle in the TLS Secret, so it must get the root too. We can write that bundle only if the
  // Secret has a leaf that we manage.
  if (tls.owner == Owner::Us && tls.bundle.contains(root) && !tls.truststoreIsStuck && (state.leaf || state.previous)) {
    trust.heldFor = lesserOfThoseSet(trust.heldFor, std::optional(state.arrivalOf(root).heldFor));
  } else if ((tls.owner == Owner::Us && state.leaf) || state.previous) {
    trust.holdouts.push_back(state.tlsName());
  }
  return trust;
}

Deadline whenTrusted(const CaState& state, const Trust& trust, WallTime end, bool forced) {
  const auto& policy = state.policy;
  Deadline ready{state.now, Deadline::Event::Switch};
  if (trust.heldFor) {
    const auto since = state.now - *trust.heldFor;
    // If the old leaf would not last the delay, API servers and webhook servers each get half of the time that is left.
    ready.at = since + policy.propagationDelay < end ? since + policy.propagationDelay : since + (end - since) / 2;
  }
  // One target that never gets the new root must not cause the leaf to expire for all the others.
  const auto lastChance = lastChanceToSwitch(state, end);
  const auto allReadyAt = trust.holdouts.empty() || forced ? trust.othersReadyAt : WallTime::max();
  if (allReadyAt > lastChance && lastChance > ready.at) {
    return {lastChance, Deadline::Event::ForcedSwitch};
  }
  ready.at = std::max(ready.at, std::min(allReadyAt, lastChance));
  return ready;
}

void findPhase(CaState& state) {
  if (!state.signer) {
    state.phase = CaPhase::Missing;
    return;
  }
  state.trust = trustOfOwnHolders(state, state.signer->root.id);
  state.switchAt = whenToSwitch(state);
  if (state.switchAt.at > state.now) {
    state.phase = CaPhase::Publishing;
  } else if (state.leaf && state.leaf->signer == state.signer->id && state.leaf->root.id == state.signer->root.id) {
    state.phase = CaPhase::Steady;
  } else {
    state.phase = CaPhase::Ready;
  }
}

} // namespace certkeeper::rotation
