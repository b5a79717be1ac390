#include "rotation/decisions.hpp"

#include <algorithm>

namespace certkeeper::rotation {
namespace {

std::optional<Reason> whyNewCa(const CaState& state) {
  const auto& ca = state.seen.ca;
  if (ca.owner == Owner::Nobody || ca.owner == Owner::Blank) {
    return Reason::Missing;
  }
  if (ca.owner != Owner::Us) {
    return Reason::Adopted;
  }
  if (!ca.signer || !ca.defect.empty()) {
    return state.policy.selfSigned && state.leaf ? Reason::SignerChanged : Reason::Unreadable;
  }
  if (!state.valid(ca.signer->notBefore, ca.signer->notAfter)) {
    return state.now < ca.signer->notBefore ? Reason::NotYetValid : Reason::Expired;
  }
  if (!state.signer) {
    return Reason::Superseded;
  }
  if (!state.pending(Request::Kind::Ca).empty()) {
    return Reason::Requested;
  }
  if (state.policy.selfSigned) {
    // If a new certificate is already waiting to be stored, there is no need to issue another.
    const bool stored = state.phase == CaPhase::Steady;
    return stored ? whyRenewLeaf(state, state.endAfter(state.policy.caValidity)) : std::nullopt;
  }
  if (ca.offSpec) {
    return ca.offSpec;
  }
  const auto notAfter = ca.signer->notAfter;
  if (state.now >= state.caDue(notAfter) && state.endAfter(state.policy.caValidity) > notAfter) {
    return Reason::Due;
  }
  return std::nullopt;
}

/// Chooses the CA that keeps signing until the new one is trusted. That is the CA which servers use now, and the newest
/// stored CA may never have been used.
WriteCa::PreviousFrom previousAfterRenewal(const CaState& state) {
  const auto inUse = [&state](const std::optional<Signer>& signer) {
    return signer &&
           (state.history.find(signer->root.id)->activeSince || (state.leaf && state.leaf->root.id == signer->root.id));
  };
  if (inUse(state.signer)) {
    return WriteCa::PreviousFrom::StoredSigner;
  }
  return inUse(state.previous) ? WriteCa::PreviousFrom::Stored : WriteCa::PreviousFrom::None;
}

WriteCa newCa(const CaState& state, Reason reason) {
  WriteCa write{reason, WriteCa::SignerFrom::New, previousAfterRenewal(state), state.history, state.bundle};
  write.bundle.emplace(write.bundle.begin(), WriteCa::newCa);
  auto& made = write.history.records[write.bundle.front()];
  made.addedAt = state.now;
  made.notAfter = state.endAfter(state.policy.caValidity);
  made.longestLeaf = state.policy.tlsValidity;
  for (const auto& request : state.pending(Request::Kind::Ca)) {
    write.history.requests[request.id] = state.now;
    made.forcesSwitch |= request.force;
    made.retiresOthersAfter = lesserOfThoseSet(made.retiresOthersAfter, request.retireAfter);
  }
  // A first CA replaces nothing, so it is active at once. That saves a second write to this Secret after the first
  // leaf.
  if (state.nothingTrustedBut({}) &&
      std::ranges::none_of(state.seen.targets, [](const Target& target) { return target.fields.empty(); })) {
    made.activeSince = state.now;
    made.swept = true;
  }
  return write;
}

std::optional<WriteCa> updateCa(const CaState& state) {
  const auto& ca = state.seen.ca;
  const auto reason =
      ca.holdsPreviousKey && !state.previous ? Reason::SwitchDone : state.whyOutdated(ca, state.history);
  if (!reason) {
    return std::nullopt;
  }
  const auto previous = state.previous ? WriteCa::PreviousFrom::Stored : WriteCa::PreviousFrom::None;
  return WriteCa{*reason, WriteCa::SignerFrom::Stored, previous, state.history, state.bundle};
}

} // namespace

void WriteCa::bind(const Fingerprint& made) {
  auto entry = history.records.extract(Fingerprint(newCa));
  entry.key() = made;
  history.records.insert(std::move(entry));
  std::ranges::replace(bundle, Fingerprint(newCa), made);
}

CaDecision planCa(const CaState& state) {
  CaDecision decision;
  switch (state.role) {
  case CaRole::Ignore: return decision;
  case CaRole::Borrow: return reviewBorrowedCa(state);
  case CaRole::Adopt: {
    const auto from = state.seen.ca.owner == Owner::User ? WriteCa::SignerFrom::Stored : WriteCa::SignerFrom::TlsSecret;
    decision.write = {Reason::Adopted, from, WriteCa::PreviousFrom::None, state.history, state.bundle};
    break;
  }
  case CaRole::Own: {
    const auto reason = whyNewCa(state);
    decision.write = reason ? std::optional(newCa(state, *reason)) : std::nullopt;
    // A self-signed certificate has only one Secret, so `planLeaf` maintains its bundle, history and deadline.
    if (state.policy.selfSigned) {
      return decision;
    }
    decision.write = reason ? decision.write : updateCa(state);
    break;
  }
  }
  if (state.signer) {
    const auto notAfter = state.signer->notAfter;
    decision.lifetime = {notAfter, state.caDue(notAfter)};
    decision.expect(std::max(decision.lifetime->renewAt, firstLongerLived(notAfter, state.policy.caValidity)),
                    Deadline::Event::RenewCa);
  }
  return decision;
}

} // namespace certkeeper::rotation
