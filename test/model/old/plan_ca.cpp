#include "situation.hpp"

#include <algorithm>

namespace certkeeper::rotation::old {
namespace {

void noteCa(Plan& plan, Notice::Severity severity, std::string code, std::string message) {
  plan.notices.push_back({severity, Notice::Phase::Ca, std::move(code), std::move(message)});
}

std::optional<Reason> whyNewCa(const Situation& situation) {
  const auto& ca = situation.seen.ca;
  if (ca.owner == Owner::Nobody || ca.owner == Owner::Blank) {
    return Reason::Missing;
  }
  if (ca.owner != Owner::Us) {
    return Reason::Adopted;
  }
  if (!ca.signer || !ca.defect.empty()) {
    return Reason::Unreadable;
  }
  if (!situation.valid(ca.signer->notBefore, ca.signer->notAfter)) {
    return situation.now < ca.signer->notBefore ? Reason::NotYetValid : Reason::Expired;
  }
  if (!situation.signer) {
    return Reason::Superseded;
  }
  if (!situation.pending(Request::Kind::Ca).empty()) {
    return Reason::Requested;
  }
  const auto notAfter = ca.signer->notAfter;
  if (situation.now >= situation.caDue(notAfter) && situation.endAfter(situation.spec.caValidity) > notAfter) {
    return Reason::Due;
  }
  return std::nullopt;
}

/// The CA that signs until the switch is the one that servers are using, which a newer one may never have been.
WriteCa::PreviousFrom whoStaysOn(const Situation& situation) {
  const auto inUse = [&situation](const std::optional<Signer>& signer) {
    return signer && (situation.history.find(signer->root.id)->activeSince ||
                      (situation.leaf && situation.leaf->root.id == signer->root.id));
  };
  if (inUse(situation.signer)) {
    return WriteCa::PreviousFrom::StoredSigner;
  }
  return inUse(situation.previous) ? WriteCa::PreviousFrom::Stored : WriteCa::PreviousFrom::None;
}

WriteCa newCa(const Situation& situation, Reason reason) {
  WriteCa write{reason, WriteCa::SignerFrom::New, whoStaysOn(situation), situation.history, situation.bundle};
  write.bundle.emplace(write.bundle.begin(), WriteCa::newCa);
  auto& made = write.history.records[write.bundle.front()];
  made.addedAt = situation.now;
  made.notAfter = situation.endAfter(situation.spec.caValidity);
  made.longestLeaf = situation.spec.tlsValidity;
  for (const auto& request : situation.pending(Request::Kind::Ca)) {
    write.history.requests[request.id] = situation.now;
    made.forcesSwitch |= request.force;
    made.retiresOthersAfter = lesserOfThoseSet(made.retiresOthersAfter, request.retireAfter);
  }
  // A first CA has nothing to take over from, which saves writing this Secret again after the first leaf.
  if (situation.nothingTrustedBut({}) &&
      std::ranges::none_of(situation.seen.targets, [](const Target& target) { return target.fields.empty(); })) {
    made.activeSince = situation.now;
    made.swept = true;
  }
  return write;
}

void reviewBorrowedCa(const Situation& situation, Plan& plan) {
  using enum Notice::Severity;
  const auto& ca = situation.seen.ca;
  const auto secret = situation.caName();
  if (ca.owner == Owner::Nobody || ca.owner == Owner::Blank) {
    noteCa(plan, Problem, "WaitingForCa",
           fmt::format("{} holds no CA, and its CA is not ours to make: put one in its tls.crt and tls.key{}", secret,
                       situation.spec.externalCa ? "" : ", or create it empty for certkeeper to fill"));
    return;
  }
  if (!situation.signer) {
    // Another certificate mends its own CA.
    noteCa(plan, ca.owner == Owner::OtherCertificate ? Problem : Lasting, "CaUnusable",
           fmt::format("{} cannot sign: {}. It is not ours to change: put a usable CA and its key in it", secret,
                       ca.defect.empty() ? "its CA is not valid now" : ca.defect));
    if (ca.signer) {
      expect(situation, plan, ca.signer->notBefore, Deadline::Event::Review);
    }
    return;
  }
  if (!situation.pending(Request::Kind::Ca).empty()) {
    noteCa(
        plan, Warning, "RequestRefused",
        fmt::format("a CA rotation is asked for, but {} is not ours to change: replace the CA in it instead", secret));
  }
  const auto& signer = *situation.signer;
  expect(situation, plan, signer.notAfter, Deadline::Event::Expire);
  if (ca.owner == Owner::OtherCertificate) {
    noteCa(plan, Info, "SharedCa", fmt::format("{} is kept for another certificate: signing with it", secret));
    plan.ca = Lifetime{signer.notAfter, signer.notAfter - ca.ownersRenewBefore, true};
    expect(situation, plan, abandonedAt(signer, ca.ownersRenewBefore), Deadline::Event::Review);
    return;
  }
  noteCa(plan, Info, "ExternalCa",
         fmt::format("{} is not managed by certkeeper: signing with it, never writing it", secret));
  // A CA that is short-lived by design is not at its end from its first day.
  const auto warnAt =
      signer.notAfter - std::min(situation.spec.caRenewBefore, (signer.notAfter - signer.notBefore) / 3);
  plan.ca = Lifetime{signer.notAfter, warnAt, true};
  expect(situation, plan, warnAt, Deadline::Event::Review);
  if (situation.now >= warnAt) {
    noteCa(plan, Warning, "CaExpiring",
           fmt::format("the CA in {} expires at {}, and no leaf can outlive it: replace it", secret,
                       formatTime(signer.notAfter)));
  }
}

} // namespace

void planCa(const Situation& situation, Plan& plan) {
  const auto& ca = situation.seen.ca;
  switch (situation.role) {
  case CaRole::Ignore: return;
  case CaRole::Borrow: reviewBorrowedCa(situation, plan); return;
  case CaRole::Adopt:
    propose(plan, ca.writable,
            WriteCa{Reason::Adopted,
                    ca.owner == Owner::User ? WriteCa::SignerFrom::Stored : WriteCa::SignerFrom::TlsSecret,
                    WriteCa::PreviousFrom::None, situation.history, situation.bundle});
    break;
  case CaRole::Keep:
    if (const auto reason = whyNewCa(situation)) {
      propose(plan, ca.writable, newCa(situation, *reason));
    }
    break;
  }
  if (situation.signer) {
    const auto notAfter = situation.signer->notAfter;
    plan.ca = Lifetime{notAfter, situation.caDue(notAfter), false};
    expect(situation, plan, std::max(plan.ca->renewAt, firstLongerLived(notAfter, situation.spec.caValidity)),
           Deadline::Event::RenewCa);
  }
}

void planCaRecords(const Situation& situation, Plan& plan) {
  const auto& ca = situation.seen.ca;
  if (situation.role != CaRole::Keep || ca.owner != Owner::Us || !situation.signer) {
    return;
  }
  auto reason = whyRecordsDiffer(situation, ca, situation.history);
  if (ca.holdsPreviousKey && !situation.previous) {
    reason = Reason::SwitchDone;
  }
  if (reason) {
    const auto previous = situation.previous ? WriteCa::PreviousFrom::Stored : WriteCa::PreviousFrom::None;
    propose(plan, ca.writable,
            WriteCa{*reason, WriteCa::SignerFrom::Stored, previous, situation.history, situation.bundle});
  }
}

} // namespace certkeeper::rotation::old
