#include "rotation/ca_state.hpp"

#include "rotation/ca_phase.hpp"
#include "rotation/retirement.hpp"
#include "rotation/sharing.hpp"

#include <algorithm>

namespace certkeeper::rotation {
namespace {

WallTime dueTime(WallTime notAfter, Duration validity, Duration window, double spread) {
  const auto early = std::chrono::floor<std::chrono::seconds>((validity - window) * (spread / 10));
  return notAfter - window - early;
}

/// For how long every one of the target's fields has held this root, if they all do.
std::optional<Duration> heldFor(const Target& target, const Fingerprint& root) {
  std::optional<Duration> shortest;
  for (const auto& field : target.fields) {
    const auto found = std::ranges::find(field.cas, root, &TrustedCa::id);
    if (found == field.cas.end() || !found->heldFor) {
      return std::nullopt;
    }
    shortest = lesserOfThoseSet(shortest, found->heldFor);
  }
  return shortest;
}

/// With a shared CA, unknown CAs may be gone from the targets while other certificates still delay the old root's
/// retirement. That fact is stored together with the retirement, which saves one write for every certificate.
CaHistory worthStoring(const CaState& state, const CaHistory& stored, CaHistory wanted) {
  const auto retiresEarly = [&state](const auto& entry) {
    const auto& record = entry.second;
    return record.switchedAt && !record.retired && (record.retireBy || state.policy.retireAfter);
  };
  if ((state.followsOwner() || state.seen.members) && std::ranges::any_of(wanted.records, retiresEarly)) {
    for (auto& [root, record] : wanted.records) {
      const auto* known = stored.find(root);
      record.swept = known != nullptr && known->swept;
    }
  }
  return wanted;
}

bool managesLeaf(const Policy& policy, const Observed& seen, WallTime now) {
  switch (seen.tls.owner) {
  case Owner::Nobody:
    return !seen.memory.usersLeaf || now >= seen.memory.usersLeafGoneAt.value_or(now) + usersLeafGrace;
  case Owner::Blank:
  case Owner::Us: return true;
  case Owner::User: return policy.adopt != Adoption::None;
  case Owner::OtherCertificate:
  case Owner::Unknown: break;
  }
  return false;
}

/// Replicas with different CA Secrets or keys would undo each other at once. So a replica whose layout has been
/// replaced stops writing the Secrets for as long as a rollout takes, if the leaf is valid for that long.
std::optional<WallTime> yieldsUntil(const CaState& state) {
  constexpr Duration longestRollout = 15min;
  const auto& [memory, tls] = std::tie(state.seen.memory, state.seen.tls);
  if (!memory.sawOwnLayout || !tls.otherLayout || !tls.leaf || !tls.leaf->keyMatches || tls.leaf->missesName ||
      !tls.bundle.contains(tls.leaf->root.id)) {
    return std::nullopt;
  }
  const auto until = std::min(memory.otherLayoutSince.value_or(state.now) + longestRollout,
                              tls.leaf->notAfter - state.policy.renewBefore / 2);
  return state.valid(tls.leaf->notBefore, until) ? std::optional(until) : std::nullopt;
}

CaRole roleOf(const CaState& state) {
  const auto& [policy, seen] = std::tie(state.policy, state.seen);
  const auto& signer = seen.ca.signer;
  if (!state.managesLeaf || seen.ca.owner == Owner::Unknown || seen.tls.owner == Owner::Unknown || state.yieldsUntil) {
    return CaRole::Ignore;
  }
  if (policy.externalCa || policy.caIsForeign() || seen.ca.isTlsSecret) {
    return CaRole::Borrow;
  }
  switch (seen.ca.owner) {
  case Owner::Nobody:
    if (seen.tls.externalSigner || seen.memory.externalSigner) {
      return CaRole::Borrow;
    }
    [[fallthrough]];
  case Owner::Blank: {
    const auto& stray = seen.tls.strayCa;
    const bool adoptable = seen.tls.owner == Owner::User && stray && seen.tls.strayCaMaySign &&
                           state.valid(stray->notBefore, stray->notAfter);
    return adoptable ? CaRole::Adopt : CaRole::Own;
  }
  case Owner::User:
    if (policy.adopt != Adoption::All) {
      return CaRole::Borrow;
    }
    // A key that might still be of use to its owner is never overwritten.
    if (!seen.ca.holdsKey || (signer && signer->notAfter <= state.now)) {
      return CaRole::Own;
    }
    return seen.ca.defect.empty() ? CaRole::Adopt : CaRole::Borrow;
  case Owner::OtherCertificate:
    return signer && state.now >= abandonedAt(*signer, seen.ca.ownersRenewBefore) ? CaRole::Own : CaRole::Borrow;
  case Owner::Us:
  case Owner::Unknown: break;
  }
  return CaRole::Own;
}

CaRecord& recordOf(CaState& state, const Root& root) {
  auto& record = state.history.records.try_emplace(root.id, CaRecord{state.now}).first->second;
  // Trust the certificate over the annotation, which anyone may have edited.
  record.notAfter = root.notAfter;
  return record;
}

void mergeCopies(CaState& state) {
  const auto& seen = state.seen;
  auto& history = state.history;
  history = seen.tls.history;
  if (seen.ca.owner == Owner::Us) {
    history.merge(seen.ca.history);
  }
  auto remembered = seen.memory.history;
  // What this process remembers only fills gaps in the stored history, and never removes trust. In the meantime a
  // backup or the user may have brought a CA back, and another replica may have signed with it.
  std::erase_if(remembered.records, [&history](const auto& entry) {
    return entry.second.retired || history.records.contains(entry.first);
  });
  for (auto& [root, record] : remembered.records) {
    record.switchedAt.reset();
    record.swept = record.activeSince.has_value();
  }
  history.merge(remembered);
}

void chooseSigners(CaState& state) {
  const auto& [ca, tls] = std::tie(state.seen.ca, state.seen.tls);
  const auto canSign = [&state](const std::optional<Signer>& signer) {
    return signer && state.valid(signer->notBefore, signer->notAfter);
  };
  const auto superseded = [&state](const Signer& signer) {
    const auto* record = state.history.find(signer.root.id);
    return record != nullptr && (record->switchedAt || record->retired);
  };
  if (state.role == CaRole::Ignore) {
    return;
  }
  const bool stray = state.role == CaRole::Adopt && ca.owner != Owner::User;
  const auto& newest = stray ? tls.strayCa : ca.signer;
  if (canSign(newest) && (stray || ca.defect.empty())) {
    if (state.role != CaRole::Own && superseded(*newest)) {
      const auto old = state.history.records.extract(newest->root.id).mapped();
      auto& again = recordOf(state, newest->root);
      again.longestLeaf = old.longestLeaf;
      again.leavesUntil = old.leavesUntil;
    }
    if (!superseded(*newest)) {
      state.signer = newest;
    }
  }
  const bool hasOwner = ca.owner == (state.role == CaRole::Own ? Owner::Us : Owner::OtherCertificate);
  if (hasOwner && canSign(ca.previous) && !superseded(*ca.previous)) {
    state.previous = ca.previous;
  }
  for (const auto& signer : {state.signer, state.previous}) {
    if (signer) {
      auto& record = recordOf(state, signer->root);
      record.longestLeaf = std::max(record.longestLeaf, state.policy.tlsValidity);
    }
  }
}

void recordLeafRoots(CaState& state) {
  const auto& tls = state.seen.tls;
  if (!tls.leaf || tls.leaf->root.id.empty()) {
    return;
  }
  if (!state.managesLeaf) {
    for (const auto& root : tls.published) {
      recordOf(state, root).leavesUntil = root.notAfter;
    }
  } else if (tls.owner == Owner::User || state.history.find(tls.leaf->root.id) == nullptr) {
    auto& record = recordOf(state, tls.leaf->root);
    record.leavesUntil = std::max(record.leavesUntil, std::optional(tls.leaf->notAfter));
  }
}

/// A stale cache can make a new CA look like the very first one, which is marked active at once. This clears that mark
/// while the stored leaf's CA has not been replaced.
void clearUnconfirmedActivation(CaState& state) {
  const auto& leaf = state.seen.tls.leaf;
  const auto* current = leaf && state.managesLeaf ? state.history.find(leaf->root.id) : nullptr;
  if (current == nullptr || current->switchedAt) {
    return;
  }
  for (auto& [root, record] : state.history.records) {
    if (root != leaf->root.id && record.activeSince && !record.switchedAt) {
      record.activeSince.reset();
      record.swept = false;
    }
  }
}

bool isUsable(const CaState& state, const Leaf& leaf) {
  if (!leaf.keyMatches || !state.valid(leaf.notBefore, leaf.notAfter)) {
    return false;
  }
  if (!state.managesLeaf) {
    return state.seen.tls.defect.empty();
  }
  // The CA of a leaf that we are adopting may be in a target that we cannot read.
  if (state.seen.tls.owner == Owner::User && leaf.root.id.empty()) {
    const auto unread = [](const Target& target) { return target.fields.empty() && !target.foreign(); };
    return state.seen.tls.defect.empty() && std::ranges::any_of(state.seen.targets, unread);
  }
  const auto* record = state.history.find(leaf.root.id);
  return record != nullptr && !record->retired && state.seen.available.contains(leaf.root.id);
}

} // namespace

WallTime CaState::caDue(WallTime notAfter) const {
  return dueTime(notAfter, policy.caValidity, policy.caRenewBefore, policy.spread);
}

WallTime CaState::leafDue(const Leaf& stored) const {
  if (!policy.renews) {
    return WallTime::max();
  }
  if (policy.adopt == Adoption::InPlace) {
    const auto lifetime = stored.notAfter - stored.notBefore - backdatedBy;
    const auto window = policy.renewShare > 0 ? std::chrono::floor<std::chrono::seconds>(lifetime * policy.renewShare)
                                              : policy.renewBefore;
    return stored.notAfter - (window < lifetime ? window : lifetime / 3);
  }
  // A replica with newer settings may have issued a leaf whose lifetime is shorter than our renewal window. We renew it
  // late, so that the other replica renews it first.
  if (stored.offSpec && seen.memory.sawLeafMatchingSpec) {
    return stored.notAfter - std::min(policy.renewBefore, (stored.notAfter - stored.notBefore - backdatedBy) / 4);
  }
  return dueTime(stored.notAfter, policy.tlsValidity, policy.renewBefore, policy.spread);
}

std::vector<Request> CaState::pending(Request::Kind kind) const {
  auto requests = seen.requests;
  std::erase_if(requests,
                [&](const Request& request) { return request.kind != kind || history.requests.contains(request.id); });
  return requests;
}

bool CaState::nothingTrustedBut(const Fingerprint& root) const {
  const auto trustsOther = [&](const BundleField& field) {
    return std::ranges::any_of(field.cas, [&](const TrustedCa& ca) { return ca.id != root && now < ca.notAfter; });
  };
  return std::ranges::all_of(bundle, [&root](const Fingerprint& ours) { return ours == root; }) &&
         std::ranges::none_of(seen.targets,
                              [&](const Target& target) {
                                return !target.foreign() && std::ranges::any_of(target.fields, trustsOther);
                              }) &&
         !membersUseOtherRoot(*this, root);
}

Trust CaState::trustIn(const Fingerprint& root) const {
  Trust result;
  const auto require = [&](const Target& target) {
    if (const auto held = heldFor(target, root)) {
      result.heldFor = lesserOfThoseSet(result.heldFor, held);
    } else {
      result.holdouts.push_back(target.name);
    }
  };
  for (const auto& target : seen.targets) {
    if (target.gate == Gate::Required) {
      require(target);
    } else if (target.gate == Gate::Bounded) {
      const auto held = heldFor(target, root);
      const auto skippedAt = now - arrivalOf(root).seenFor + boundedDelays * policy.propagationDelay;
      const auto readyAt = held ? std::min(now - *held + policy.propagationDelay, skippedAt) : skippedAt;
      result.othersReadyAt = std::max(result.othersReadyAt, readyAt);
      if (!held && isStuck(target)) {
        result.late.push_back(target.name);
      }
    }
  }
  // Signing with the new CA would break a caller that works today, so we wait for it although we may not write it.
  for (const auto& caller : seen.callers) {
    if ((leaf && trusts(caller, leaf->root.id)) || (previous && trusts(caller, previous->root.id))) {
      require(caller);
    }
  }
  return result;
}

Arrival CaState::arrivalOf(const Fingerprint& root) const {
  if (const auto found = seen.arrivals.find(root); found != seen.arrivals.end()) {
    return found->second;
  }
  const auto* record = history.find(root);
  const auto age = std::max(now - (record == nullptr ? WallTime() : record->addedAt), 0ms);
  return {age, age};
}

bool CaState::signerIsExternal() const {
  return role != CaRole::Own && role != CaRole::Adopt &&
         (signer || seen.tls.externalSigner || seen.memory.externalSigner);
}

std::optional<Reason> CaState::whyOutdated(const SecretFacts& secret, const CaHistory& wanted) const {
  if (secret.bundle != std::set(bundle.begin(), bundle.end())) {
    return Reason::BundleChanged;
  }
  if (secret.needsRewrite || secret.history != worthStoring(*this, secret.history, wanted)) {
    return Reason::RecordsChanged;
  }
  return secret.otherSettings ? std::optional(Reason::SettingsChanged) : std::nullopt;
}

bool trusts(const Target& target, const Fingerprint& root) { return heldFor(target, root).has_value(); }

CaState classify(const Policy& policy, const Observed& observed, WallTime now) {
  CaState state{.policy = policy, .seen = observed, .now = now};
  state.managesLeaf = managesLeaf(policy, observed, now);
  state.yieldsUntil = yieldsUntil(state);
  state.role = roleOf(state);
  mergeCopies(state);
  copyOwnersRoots(state);
  chooseSigners(state);
  inheritRequests(state);
  recordLeafRoots(state);
  clearUnconfirmedActivation(state);
  retire(state);
  if (observed.tls.leaf && isUsable(state, *observed.tls.leaf)) {
    state.leaf = observed.tls.leaf;
  }
  findPhase(state);
  return state;
}

} // namespace certkeeper::rotation
