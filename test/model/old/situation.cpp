#include "situation.hpp"

#include <algorithm>

namespace certkeeper::rotation::old {
namespace {

WallTime dueTime(WallTime notAfter, Duration validity, Duration window, double spread) {
  const auto early = std::chrono::floor<std::chrono::seconds>((validity - window) * (spread / 10));
  return notAfter - window - early;
}

bool managesLeaf(const Policy& spec, const Observed& seen, WallTime now) {
  switch (seen.tls.owner) {
  case Owner::Nobody:
    return !seen.memory.usersLeaf || now >= seen.memory.usersLeafGoneAt.value_or(now) + usersLeafGrace;
  case Owner::Blank:
  case Owner::Us: return true;
  case Owner::User: return spec.adopt != Adoption::None;
  case Owner::OtherCertificate:
  case Owner::Unknown: break;
  }
  return false;
}

/// Replicas with different CA Secrets or keys would undo each other at once. So one that sees the other's layout
/// replace its own stands back for as long as a rollout takes, if its leaf is good for that long.
std::optional<WallTime> yieldsUntil(const Situation& situation) {
  constexpr Duration longestRollout = 15min;
  const auto& [memory, tls] = std::tie(situation.seen.memory, situation.seen.tls);
  if (!memory.sawOwnLayout || !tls.otherLayout || !tls.leaf || !tls.leaf->keyMatches || tls.leaf->missesName ||
      !tls.bundle.contains(tls.leaf->root.id)) {
    return std::nullopt;
  }
  const auto until = std::min(memory.otherLayoutSince.value_or(situation.now) + longestRollout,
                              tls.leaf->notAfter - situation.spec.renewBefore / 2);
  return situation.valid(tls.leaf->notBefore, until) ? std::optional(until) : std::nullopt;
}

CaRole roleOf(const Situation& situation) {
  const auto& [spec, seen] = std::tie(situation.spec, situation.seen);
  const auto& signer = seen.ca.signer;
  if (!situation.managesLeaf || !situation.bothReadable() || situation.yieldsUntil) {
    return CaRole::Ignore;
  }
  if (spec.externalCa) {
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
                           situation.valid(stray->notBefore, stray->notAfter);
    return adoptable ? CaRole::Adopt : CaRole::Keep;
  }
  case Owner::User:
    if (spec.adopt != Adoption::All) {
      return CaRole::Borrow;
    }
    // A key that might still be of use to its owner is never overwritten.
    if (!seen.ca.holdsKey || (signer && signer->notAfter <= situation.now)) {
      return CaRole::Keep;
    }
    return seen.ca.defect.empty() ? CaRole::Adopt : CaRole::Borrow;
  case Owner::OtherCertificate:
    return signer && situation.now >= abandonedAt(*signer, seen.ca.ownersRenewBefore) ? CaRole::Keep : CaRole::Borrow;
  case Owner::Us:
  case Owner::Unknown: break;
  }
  return CaRole::Keep;
}

CaRecord& enter(Situation& situation, const Root& root) {
  auto& record = situation.history.records.try_emplace(root.id, CaRecord{situation.now}).first->second;
  // The certificate outranks the records, which anyone may have edited.
  record.notAfter = root.notAfter;
  return record;
}

void mergeCopies(Situation& situation) {
  const auto& seen = situation.seen;
  auto& history = situation.history;
  history = seen.tls.history;
  if (seen.ca.owner == Owner::Us) {
    history.merge(seen.ca.history);
  }
  auto remembered = seen.memory.history;
  // Memory only fills gaps, and only adds trust: since it was formed, a backup or the user may have brought a CA back,
  // and another replica may have signed with it.
  std::erase_if(remembered.records, [&history](const auto& entry) {
    return entry.second.retired || history.records.contains(entry.first);
  });
  for (auto& [root, record] : remembered.records) {
    record.switchedAt.reset();
    record.swept = record.activeSince.has_value();
  }
  history.merge(remembered);
}

void chooseSigners(Situation& situation) {
  const auto& [ca, tls] = std::tie(situation.seen.ca, situation.seen.tls);
  const auto canSign = [&situation](const std::optional<Signer>& signer) {
    return signer && situation.valid(signer->notBefore, signer->notAfter);
  };
  const auto superseded = [&situation](const Signer& signer) {
    const auto* record = situation.history.find(signer.root.id);
    return record != nullptr && (record->switchedAt || record->retired);
  };
  if (situation.role == CaRole::Ignore) {
    return;
  }
  const bool stray = situation.role == CaRole::Adopt && ca.owner != Owner::User;
  const auto& newest = stray ? tls.strayCa : ca.signer;
  if (canSign(newest) && (stray || ca.defect.empty())) {
    if (situation.role != CaRole::Keep && superseded(*newest)) {
      const auto old = situation.history.records.extract(newest->root.id).mapped();
      auto& again = enter(situation, newest->root);
      again.longestLeaf = old.longestLeaf;
      again.leavesUntil = old.leavesUntil;
    }
    if (!superseded(*newest)) {
      situation.signer = newest;
    }
  }
  if (situation.role == CaRole::Keep && ca.owner == Owner::Us && canSign(ca.previous) && !superseded(*ca.previous)) {
    situation.previous = ca.previous;
  }
  for (const auto& signer : {situation.signer, situation.previous}) {
    if (signer) {
      auto& record = enter(situation, signer->root);
      record.longestLeaf = std::max(record.longestLeaf, situation.spec.tlsValidity);
    }
  }
}

/// What was asked of a shared CA's rotation, such as an early end for a leaked key, holds for all that sign with it.
void inheritRequests(Situation& situation) {
  const auto& [ca, leaf] = std::tie(situation.seen.ca, situation.seen.tls.leaf);
  const auto* inUse = leaf && ca.owner == Owner::OtherCertificate ? ca.history.find(leaf->root.id) : nullptr;
  if (inUse == nullptr || !situation.signer) {
    return;
  }
  auto& next = situation.history.records.at(situation.signer->root.id);
  for (const auto& [root, owners] : ca.history.records) {
    if (owners.addedAt > inUse->addedAt) {
      next.forcesSwitch |= owners.forcesSwitch;
      next.retiresOthersAfter = lesserOfThoseSet(next.retiresOthersAfter, owners.retiresOthersAfter);
    }
  }
}

void enterLeafRoots(Situation& situation) {
  const auto& tls = situation.seen.tls;
  if (!tls.leaf || tls.leaf->root.id.empty()) {
    return;
  }
  if (!situation.managesLeaf) {
    for (const auto& root : tls.published) {
      enter(situation, root).leavesUntil = root.notAfter;
    }
  } else if (tls.owner == Owner::User || situation.history.find(tls.leaf->root.id) == nullptr) {
    auto& record = enter(situation, tls.leaf->root);
    record.leavesUntil = std::max(record.leavesUntil, std::optional(tls.leaf->notAfter));
  }
}

/// A first CA is recorded as active when it is made, which stale caches may have done. The stored leaf knows better.
void clearUnconfirmedActivation(Situation& situation) {
  const auto& leaf = situation.seen.tls.leaf;
  const auto* current = leaf && situation.managesLeaf ? situation.history.find(leaf->root.id) : nullptr;
  if (current == nullptr || current->switchedAt) {
    return;
  }
  for (auto& [root, record] : situation.history.records) {
    if (root != leaf->root.id && record.activeSince && !record.switchedAt) {
      record.activeSince.reset();
      record.swept = false;
    }
  }
}

bool usable(const Situation& situation, const Leaf& leaf) {
  if (!leaf.keyMatches || !situation.valid(leaf.notBefore, leaf.notAfter)) {
    return false;
  }
  if (!situation.managesLeaf) {
    return situation.seen.tls.defect.empty();
  }
  // The CA of a leaf that we are adopting may be in a target that we cannot see into.
  if (situation.seen.tls.owner == Owner::User && leaf.root.id.empty()) {
    return situation.seen.tls.defect.empty() && situation.someTargetIsUnseen();
  }
  const auto* record = situation.history.find(leaf.root.id);
  return record != nullptr && !record->retired && situation.seen.available.contains(leaf.root.id);
}

} // namespace

WallTime Situation::caDue(WallTime notAfter) const {
  return dueTime(notAfter, spec.caValidity, spec.caRenewBefore, spec.spread);
}

WallTime Situation::leafDue(const Leaf& stored) const {
  // A newer replica's leaf may be shorter than our whole window. That replica renews it first.
  if (stored.offSpec && seen.memory.sawLeafMatchingSpec) {
    return stored.notAfter - std::min(spec.renewBefore, (stored.notAfter - stored.notBefore - backdate) / 4);
  }
  return dueTime(stored.notAfter, spec.tlsValidity, spec.renewBefore, spec.spread);
}

std::vector<Request> Situation::pending(Request::Kind kind) const {
  auto requests = seen.requests;
  std::erase_if(requests,
                [&](const Request& request) { return request.kind != kind || history.requests.contains(request.id); });
  return requests;
}

bool Situation::nothingTrustedBut(const Fingerprint& root) const {
  const auto trustsOther = [&](const BundleField& field) {
    return std::ranges::any_of(field.cas, [&](const TrustedCa& ca) { return ca.id != root && now < ca.notAfter; });
  };
  return std::ranges::all_of(bundle, [&root](const Fingerprint& ours) { return ours == root; }) &&
         std::ranges::none_of(seen.targets, [&](const Target& target) {
           return !target.foreign && std::ranges::any_of(target.fields, trustsOther);
         });
}

bool Situation::someTargetIsUnseen() const {
  return std::ranges::any_of(seen.targets,
                             [](const Target& target) { return target.fields.empty() && !target.foreign; });
}

Situation assess(const Policy& spec, const Observed& observed, WallTime now) {
  Situation situation{.spec = spec, .seen = observed, .now = now};
  situation.managesLeaf = managesLeaf(spec, observed, now);
  situation.yieldsUntil = yieldsUntil(situation);
  situation.role = roleOf(situation);
  mergeCopies(situation);
  chooseSigners(situation);
  inheritRequests(situation);
  enterLeafRoots(situation);
  clearUnconfirmedActivation(situation);
  retire(situation);
  if (observed.tls.leaf && usable(situation, *observed.tls.leaf)) {
    situation.leaf = observed.tls.leaf;
  }
  return situation;
}

} // namespace certkeeper::rotation::old
