#include "base/text.hpp"
#include "situation.hpp"

#include <algorithm>

namespace certkeeper::rotation::old {
namespace {

/// With no leaf to serve, Pods may be waiting to start.
constexpr Duration longestEmptyWait = 2s;

/// Rules 1 and 4: when `root` may replace a root that works until `end`.
Deadline whenTrusted(const Situation& situation, const Trust& trust, WallTime end, bool forced) {
  const auto& spec = situation.spec;
  Deadline ready{situation.now, Deadline::Event::Switch};
  if (trust.heldFor) {
    const auto since = situation.now - *trust.heldFor;
    // If the old leaf would not last the delay, API servers and webhook servers share the time that is left.
    ready.at = since + spec.propagationDelay < end ? since + spec.propagationDelay : since + (end - since) / 2;
  }
  const auto lastChance = end - std::min(spec.renewBefore, spec.caRenewBefore) / 2;
  if (!trust.holdouts.empty() && !forced && lastChance > ready.at) {
    return {lastChance, Deadline::Event::ForcedSwitch};
  }
  return ready;
}

/// When the newest signer's leaf may be published.
Deadline whenToSwitch(const Situation& situation, const Trust& trust) {
  const auto& root = situation.signer->root.id;
  const auto& [leaf, previous] = std::tie(situation.leaf, situation.previous);
  const auto& record = *situation.history.find(root);
  const Deadline atOnce{situation.now, Deadline::Event::Switch};
  if ((leaf && leaf->root.id == root) || record.activeSince) {
    return atOnce;
  }
  if (leaf || previous) {
    const auto end = std::max(leaf ? leaf->notAfter : WallTime(), previous ? previous->notAfter : WallTime());
    return whenTrusted(situation, trust, end, record.forcesSwitch);
  }
  if (!trust.heldFor || situation.nothingTrustedBut(root)) {
    return atOnce;
  }
  return {situation.now - *trust.heldFor + std::min(situation.spec.propagationDelay, longestEmptyWait),
          Deadline::Event::Switch};
}

WallTime leafEnd(const Situation& situation, const Signer& signer) {
  return std::min(situation.endAfter(situation.spec.tlsValidity), signer.notAfter);
}

std::optional<Reason> whyUnusable(const Situation& situation) {
  const auto& tls = situation.seen.tls;
  if (situation.leaf) {
    return std::nullopt;
  }
  if (!tls.leaf) {
    return tls.owner == Owner::Nobody || tls.owner == Owner::Blank ? Reason::Missing : Reason::Unreadable;
  }
  if (!tls.leaf->keyMatches) {
    return Reason::KeyMismatch;
  }
  if (situation.now < tls.leaf->notBefore) {
    return Reason::NotYetValid;
  }
  return situation.now >= tls.leaf->notAfter ? Reason::Expired : Reason::SignerChanged;
}

std::optional<Reason> whyNewLeaf(const Situation& situation, const Signer& signer, bool switching) {
  if (situation.seen.tls.owner == Owner::User) {
    return Reason::Adopted;
  }
  if (const auto reason = whyUnusable(situation)) {
    return reason;
  }
  const auto& leaf = *situation.leaf;
  if (switching && (leaf.signer != signer.id || leaf.root.id != signer.root.id)) {
    return Reason::SignerChanged;
  }
  if (!situation.pending(Request::Kind::Leaf).empty()) {
    return Reason::Requested;
  }
  if (leaf.missesName) {
    return Reason::MissingName;
  }
  if (leaf.offSpec && !situation.seen.memory.sawLeafMatchingSpec) {
    return leaf.offSpec;
  }
  if (situation.now >= situation.leafDue(leaf) && leafEnd(situation, signer) > leaf.notAfter) {
    return Reason::Due;
  }
  return std::nullopt;
}

/// The key may go once the CA Secret has it, or once its CA has expired.
bool strayKeyMayGo(const Situation& situation) {
  const auto& [ca, stray] = std::tie(situation.seen.ca, situation.seen.tls.strayCa);
  return stray && ((ca.signer && ca.signer->id == stray->id) || (ca.previous && ca.previous->id == stray->id) ||
                   stray->notAfter <= situation.now);
}

WriteTls tlsRecords(const Situation& situation, CaHistory history) {
  return {.history = std::move(history),
          .bundle = situation.bundle,
          .externalSigner = signerIsExternal(situation),
          .heldBy = situation.heldBy,
          .removesStrayCaKey = strayKeyMayGo(situation)};
}

WriteTls newLeaf(const Situation& situation, const Signer& signer, Reason reason, bool switching) {
  auto history = situation.history;
  if (switching) {
    old::recordSwitch(history, signer.root.id, situation.now);
    // A first start under the user's CA has nothing to clear away.
    history.records.at(signer.root.id).swept |= situation.nothingTrustedBut(signer.root.id);
  }
  if (situation.leaf && situation.leaf->root.id != signer.root.id && !situation.leaf->root.id.empty()) {
    // Whatever an earlier switch recorded, servers have had this leaf until now.
    history.records.at(situation.leaf->root.id).switchedAt = situation.now;
  }
  const auto requests = situation.pending(Request::Kind::Leaf);
  for (const auto& request : requests) {
    history.requests[request.id] = situation.now;
  }
  const auto& old = situation.seen.tls.leaf;
  const bool due = old && situation.now >= situation.leafDue(*old);
  auto write = tlsRecords(situation, std::move(history));
  write.reason = reason;
  write.leaf =
      NewLeaf{signer, leafEnd(situation, signer), old && (reason == Reason::Adopted || (!due && requests.empty()))};
  return write;
}

void noteHeldSwitch(const Situation& situation, const Trust& trust, WallTime until, Plan& plan) {
  plan.held = true;
  plan.notices.push_back({Notice::Severity::Problem, Notice::Phase::Trust, "RotationHeld",
                          fmt::format("keeping the present leaf of {}, since {} does not hold the new CA: mend that "
                                      "before {}, when the switch is made all the same",
                                      situation.tlsName(), join(trust.holdouts), formatTime(until))});
}

} // namespace

void planLeaf(const Situation& situation, Plan& plan) {
  if (situation.leaf) {
    plan.leaf = Lifetime{situation.leaf->notAfter, situation.leafDue(*situation.leaf), false};
    expect(situation, plan, situation.leaf->notAfter, Deadline::Event::Expire);
  }
  bool switching = false;
  if (situation.signer) {
    const auto trust = trustIn(situation, situation.signer->root.id);
    const auto deadline = whenToSwitch(situation, trust);
    switching = deadline.at <= situation.now;
    expect(situation, plan, deadline.at, deadline.event);
    plan.switchPending = !switching;
    if (!switching && deadline.event == Deadline::Event::ForcedSwitch && !plan.step) {
      noteHeldSwitch(situation, trust, deadline.at, plan);
    }
  }
  const auto& signer = switching ? situation.signer : situation.previous;
  if (!signer) {
    return;
  }
  if (const auto reason = whyNewLeaf(situation, *signer, switching)) {
    plan.switchPending |= *reason == Reason::SignerChanged;
    propose(plan, situation.seen.tls.writable, newLeaf(situation, *signer, *reason, switching));
  } else if (const auto notAfter = situation.leaf->notAfter; notAfter < signer->notAfter) {
    expect(situation, plan, std::max(plan.leaf->renewAt, firstLongerLived(notAfter, situation.spec.tlsValidity)),
           Deadline::Event::RenewLeaf);
  }
}

void planTlsRecords(const Situation& situation, Plan& plan) {
  const auto& tls = situation.seen.tls;
  if (tls.owner != Owner::Us || !situation.leaf) {
    return;
  }
  auto history = situation.history;
  if (situation.signer && situation.leaf->root.id == situation.signer->root.id) {
    old::recordSwitch(history, situation.signer->root.id, situation.now);
  }
  auto write = tlsRecords(situation, std::move(history));
  const auto reason = whyRecordsDiffer(situation, tls, write.history);
  if (tls.strayCa && !write.removesStrayCaKey) {
    plan.notices.push_back({Notice::Severity::Warning, Notice::Phase::Leaf, "StrayCaKey",
                            fmt::format("{} has a CA's key in ca.key, which Pods can read and no other Secret holds: "
                                        "save it if you need it, and remove it",
                                        situation.tlsName())});
  }
  if (reason || write.externalSigner != tls.externalSigner || write.heldBy != tls.heldBy || write.removesStrayCaKey) {
    write.reason = reason.value_or(Reason::RecordsChanged);
    propose(plan, tls.writable, std::move(write));
  }
}

void planUsersLeaf(const Situation& situation, Plan& plan) {
  using enum Notice::Severity;
  const auto& tls = situation.seen.tls;
  const auto secret = situation.tlsName();
  const auto note = [&plan](Notice::Severity severity, std::string code, std::string message) {
    plan.notices.push_back({severity, Notice::Phase::Leaf, std::move(code), std::move(message)});
  };
  if (!situation.leaf) {
    note(Lasting, "LeafUnusable",
         fmt::format("{} cannot be served: {}. It is not managed by certkeeper: mend it, delete it, or use --adopt",
                     secret, tls.defect.empty() ? "its certificate is not valid now" : tls.defect));
    if (tls.leaf) {
      expect(situation, plan, tls.leaf->notBefore, Deadline::Event::Review);
    }
    return;
  }
  const auto& leaf = *situation.leaf;
  note(Info, "ExternalLeaf",
       fmt::format("{} is not managed by certkeeper: using its certificate, never writing it "
                   "(--adopt takes it over)",
                   secret));
  if (!situation.pending(Request::Kind::Leaf).empty() || !situation.pending(Request::Kind::Ca).empty()) {
    note(Warning, "RequestRefused",
         fmt::format("a rotation is asked for, but {} is not ours to change: ask its issuer", secret));
  }
  if (situation.spec.retireAfter) {
    note(
        Warning, "RetireAfterIgnored",
        fmt::format("--retire-after does nothing, since {} is not ours and its old CAs stay trusted until they expire: "
                    "drop the flag, or use --adopt",
                    secret));
  }
  // Its issuer usually renews it with a third of its life left, so half of that is late.
  const auto warnAt = leaf.notAfter - std::min(situation.spec.renewBefore, (leaf.notAfter - leaf.notBefore) / 6);
  plan.leaf = Lifetime{leaf.notAfter, warnAt, true};
  expect(situation, plan, warnAt, Deadline::Event::Review);
  expect(situation, plan, leaf.notAfter, Deadline::Event::Expire);
  if (situation.now >= warnAt) {
    note(Warning, "LeafExpiring",
         fmt::format("the certificate in {} expires at {}: renew it, or use --adopt", secret,
                     formatTime(leaf.notAfter)));
  }
  const auto trust = trustIn(situation, leaf.root.id);
  const auto end = std::min(leaf.notAfter, situation.seen.deliveredUntil.value_or(leaf.notAfter));
  auto readyAt = whenTrusted(situation, trust, end, false).at;
  if (tls.published.empty() && !situation.seen.targets.empty()) {
    note(trust.holdouts.empty() ? Warning : Lasting, "UnknownCa",
         fmt::format("the CA of {} is unknown, so the targets are left as they are: put it in the Secret's {}, and any "
                     "intermediates in its {}; or use --adopt",
                     secret, situation.spec.keys.bundle, situation.spec.keys.certificate));
    // Nothing will make a holdout trust it, so files that work stay to their end.
    readyAt = trust.holdouts.empty() ? readyAt : end;
  }
  plan.leafPropagating = readyAt > situation.now;
  expect(situation, plan, readyAt, Deadline::Event::Review);
}

} // namespace certkeeper::rotation::old
