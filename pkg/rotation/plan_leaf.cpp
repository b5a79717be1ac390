#include "rotation/decisions.hpp"

#include <algorithm>

namespace certkeeper::rotation {
namespace {

bool newestCaSigns(const CaState& state) { return state.phase == CaPhase::Ready || state.phase == CaPhase::Steady; }

WallTime leafEnd(const CaState& state, const Signer& signer) {
  return std::min(state.endAfter(state.policy.tlsValidity), signer.notAfter);
}

std::optional<Reason> whyUnusable(const CaState& state) {
  const auto& tls = state.seen.tls;
  if (state.leaf) {
    return std::nullopt;
  }
  if (!tls.leaf) {
    return tls.owner == Owner::Nobody || tls.owner == Owner::Blank ? Reason::Missing : Reason::Unreadable;
  }
  if (!tls.leaf->keyMatches) {
    return Reason::KeyMismatch;
  }
  if (state.now < tls.leaf->notBefore) {
    return Reason::NotYetValid;
  }
  return state.now >= tls.leaf->notAfter ? Reason::Expired : Reason::SignerChanged;
}

std::optional<Reason> whyNewLeaf(const CaState& state, const Signer& signer) {
  if (state.seen.tls.owner == Owner::User) {
    return Reason::Adopted;
  }
  if (const auto reason = whyUnusable(state)) {
    return reason;
  }
  if (state.phase == CaPhase::Ready) {
    return Reason::SignerChanged;
  }
  // A self-signed certificate is renewed by `planCa`, since its successor is a new root.
  return state.policy.selfSigned ? std::nullopt : whyRenewLeaf(state, leafEnd(state, signer));
}

/// A CA's key in the TLS Secret may be removed once the CA Secret has it, or once its CA has expired.
bool strayKeyMayGo(const CaState& state) {
  const auto& [ca, stray] = std::tie(state.seen.ca, state.seen.tls.strayCa);
  return stray && ((ca.signer && ca.signer->id == stray->id) || (ca.previous && ca.previous->id == stray->id) ||
                   stray->notAfter <= state.now);
}

WriteTls keepLeaf(const CaState& state) {
  return {.history = state.history,
          .bundle = state.bundle,
          .externalSigner = state.signerIsExternal(),
          .heldBy = state.heldBy,
          .removesStrayCaKey = strayKeyMayGo(state),
          .storesSettings = state.seen.tls.otherSettings};
}

WriteTls newLeaf(const CaState& state, const Signer& signer, Reason reason) {
  auto write = keepLeaf(state);
  auto& history = write.history;
  if (newestCaSigns(state)) {
    history.recordSwitch(signer.root.id, state.now);
    // A first start under the user's CA leaves no unknown CAs to remove.
    history.records.at(signer.root.id).swept |= state.nothingTrustedBut(signer.root.id);
  }
  if (state.leaf && state.leaf->root.id != signer.root.id && !state.leaf->root.id.empty()) {
    // Servers have used the old CA's leaf until now, so this replaces any earlier time on record.
    history.records.at(state.leaf->root.id).switchedAt = state.now;
  }
  const auto requests = state.pending(Request::Kind::Leaf);
  for (const auto& request : requests) {
    history.requests[request.id] = state.now;
  }
  const auto& old = state.seen.tls.leaf;
  const bool due = old && state.now >= state.leafDue(*old);
  write.reason = reason;
  write.leaf =
      NewLeaf{signer, leafEnd(state, signer), old && (reason == Reason::Adopted || (!due && requests.empty()))};
  return write;
}

std::optional<WriteTls> updateTls(const CaState& state) {
  const auto& tls = state.seen.tls;
  if (tls.owner != Owner::Us || !state.leaf) {
    return std::nullopt;
  }
  auto write = keepLeaf(state);
  if (state.signer && state.leaf->root.id == state.signer->root.id) {
    write.history.recordSwitch(state.signer->root.id, state.now);
  }
  const auto reason = state.whyOutdated(tls, write.history);
  write.reason = reason.value_or(Reason::RecordsChanged);
  const bool changes =
      reason || write.externalSigner != tls.externalSigner || write.heldBy != tls.heldBy || write.removesStrayCaKey;
  return changes ? std::optional(std::move(write)) : std::nullopt;
}

} // namespace

std::optional<Reason> whyRenewLeaf(const CaState& state, WallTime newEnd) {
  const auto& leaf = *state.leaf;
  if (!state.pending(Request::Kind::Leaf).empty()) {
    return Reason::Requested;
  }
  if (leaf.missesName) {
    return Reason::MissingName;
  }
  // Replicas with different flags must not keep replacing each other's leaves. Replicas that serve a cert-manager
  // Certificate all read the same spec, so they cannot disagree.
  if (leaf.offSpec && (!state.seen.memory.sawLeafMatchingSpec || state.policy.adopt == Adoption::InPlace)) {
    return leaf.offSpec;
  }
  if (state.now >= state.leafDue(leaf) && newEnd > leaf.notAfter) {
    return Reason::Due;
  }
  return std::nullopt;
}

LeafDecision planLeaf(const CaState& state) {
  if (state.role == CaRole::Ignore) {
    return reviewOthersLeaf(state);
  }
  LeafDecision decision;
  const auto& [tls, leaf] = std::tie(state.seen.tls, state.leaf);
  if (leaf) {
    decision.lifetime = {leaf->notAfter, state.leafDue(*leaf)};
    decision.expect(leaf->notAfter, Deadline::Event::Expire);
  }
  if (leaf && tls.owner == Owner::Us && tls.strayCa && !strayKeyMayGo(state)) {
    decision.notices.push_back(
        {Notice::Severity::Warning, Notice::Phase::Leaf, "StrayCaKey",
         fmt::format("{} has a CA's key in ca.key, which Pods can read and no other Secret holds: "
                     "save the key if you need it, and remove it from the Secret",
                     state.tlsName())});
  }
  const auto& signer = newestCaSigns(state) ? state.signer : state.previous;
  const auto reason = signer ? whyNewLeaf(state, *signer) : std::nullopt;
  decision.write = reason ? newLeaf(state, *signer, *reason) : updateTls(state);
  if (signer && !reason && (leaf->notAfter < signer->notAfter || state.policy.selfSigned)) {
    decision.expect(std::max(decision.lifetime->renewAt, firstLongerLived(leaf->notAfter, state.policy.tlsValidity)),
                    Deadline::Event::RenewLeaf);
  }
  return decision;
}

} // namespace certkeeper::rotation
