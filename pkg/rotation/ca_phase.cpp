// A CA rotation, from start to end:
//
//   Missing ──planCa──▶ Publishing ──planTrust, then time──▶ Ready ──planLeaf──▶ Steady ──planCa──▶ Publishing
//
// 1. planCa stores a new CA beside the previous one, when the CA is missing, due or asked for.
// 2. planTrust adds the new root to every target. A leaf that is needed meanwhile comes from the previous CA.
// 3. Once every target has held the root for the propagation delay, the CA is ready. This file decides that.
// 4. planLeaf stores a leaf from the new CA, which is the switch. planCa then drops the previous key.
// 5. The old root retires when its last leaf has expired (retirement.cpp), and planTrust takes it out of the targets.

#include "rotation/ca_phase.hpp"

namespace certkeeper::rotation {
namespace {

/// With no leaf that serves a call, Pods may be waiting to start or calls failing, so the propagation delay is cut to
/// this.
constexpr Duration longestWaitWithoutLeaf = 2s;

Deadline whenToSwitch(const CaState& state, const Trust& trust) {
  const auto& root = state.signer->root.id;
  const auto& [leaf, previous] = std::tie(state.leaf, state.previous);
  const auto& record = *state.history.find(root);
  const Deadline atOnce{state.now, Deadline::Event::Switch};
  if ((leaf && leaf->root.id == root) || record.activeSince) {
    return atOnce;
  }
  // A target that we cannot read or write may still be making calls that the leaf serves.
  const bool leafIsInUse = leaf && !(leaf->servesNoCall && trust.holdouts.empty());
  if (leafIsInUse || previous) {
    const auto end = std::max(leaf ? leaf->notAfter : WallTime(), previous ? previous->notAfter : WallTime());
    return whenTrusted(state, trust, end, record.forcesSwitch);
  }
  if (!trust.heldFor || state.nothingTrustedBut(root)) {
    return atOnce;
  }
  return {state.now - *trust.heldFor + std::min(state.policy.propagationDelay, longestWaitWithoutLeaf),
          Deadline::Event::Switch};
}

} // namespace

Deadline whenTrusted(const CaState& state, const Trust& trust, WallTime end, bool forced) {
  const auto& policy = state.policy;
  Deadline ready{state.now, Deadline::Event::Switch};
  if (trust.heldFor) {
    const auto since = state.now - *trust.heldFor;
    // If the old leaf would not last the delay, API servers and webhook servers each get half of the time that is left.
    ready.at = since + policy.propagationDelay < end ? since + policy.propagationDelay : since + (end - since) / 2;
  }
  // A target that never gets the new root must not make the leaf expire for all the others.
  const auto lastChance = end - std::min(policy.renewBefore, policy.caRenewBefore) / 2;
  if (!trust.holdouts.empty() && !forced && lastChance > ready.at) {
    return {lastChance, Deadline::Event::ForcedSwitch};
  }
  return ready;
}

void findPhase(CaState& state) {
  if (!state.signer) {
    state.phase = CaPhase::Missing;
    return;
  }
  auto trust = state.trustIn(state.signer->root.id);
  state.switchAt = whenToSwitch(state, trust);
  state.holdouts = std::move(trust.holdouts);
  if (state.switchAt.at > state.now) {
    state.phase = CaPhase::Publishing;
  } else if (state.leaf && state.leaf->signer == state.signer->id && state.leaf->root.id == state.signer->root.id) {
    state.phase = CaPhase::Steady;
  } else {
    state.phase = CaPhase::Ready;
  }
}

} // namespace certkeeper::rotation
