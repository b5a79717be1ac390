// What we report of a CA or a leaf that is not ours to write.

#include "rotation/ca_phase.hpp"
#include "rotation/decisions.hpp"

namespace certkeeper::rotation {
namespace {

using enum Notice::Severity;

LeafDecision reviewUsersLeaf(const CaState& state) {
  LeafDecision decision;
  const auto& [policy, tls] = std::tie(state.policy, state.seen.tls);
  const auto secret = state.tlsName();
  const auto adopt = policy.adoptSetting();
  const auto note = [&decision](Notice::Severity severity, std::string code, std::string message) {
    decision.notices.push_back({severity, Notice::Phase::Leaf, std::move(code), std::move(message)});
  };
  if (!state.leaf) {
    note(Lasting, "LeafUnusable",
         fmt::format("{} cannot be served: {}. It is not managed by certkeeper: mend it, delete it, or use {}", secret,
                     tls.defect.empty() ? "its certificate is not valid now" : tls.defect, adopt));
    if (tls.leaf) {
      decision.expect(tls.leaf->notBefore);
    }
    return decision;
  }

  const auto& leaf = *state.leaf;
  note(Info, "ExternalLeaf",
       fmt::format("{} is not managed by certkeeper: using its certificate, never writing it ({} takes it over)",
                   secret, adopt));
  if (!tls.unloadable.empty()) {
    note(policy.writesFiles ? Warning : Lasting, "LeafNotLoadable",
         fmt::format("{} {}; or use {}", secret, tls.unloadable, adopt));
  }
  if (!state.pending(Request::Kind::Leaf).empty() || !state.pending(Request::Kind::Ca).empty()) {
    note(Warning, "RequestRefused",
         fmt::format("a rotation is asked for, but {} is not ours to change: ask its issuer", secret));
  }
  if (policy.retireAfter) {
    note(Warning, "RetireAfterIgnored",
         fmt::format("{} does nothing, since {} is not ours and its old CAs stay trusted until they expire: "
                     "drop it, or use {}",
                     policy.retireAfterSetting(), secret, adopt));
  }
  // Most issuers renew with a third of the lifetime left, so a leaf with a sixth left is overdue.
  const auto warnAt = leaf.notAfter - std::min(policy.renewBefore, (leaf.notAfter - leaf.notBefore) / 6);
  decision.lifetime = {leaf.notAfter, warnAt, true};
  decision.expect(warnAt);
  decision.expect(leaf.notAfter, Deadline::Event::Expire);
  if (state.now >= warnAt) {
    note(Warning, "LeafExpiring",
         fmt::format("the certificate in {} expires at {}: renew it, or use {}", secret, formatTime(leaf.notAfter),
                     adopt));
  }

  const auto trust = state.trustIn(leaf.root.id);
  const auto end = std::min(leaf.notAfter, state.seen.deliveredUntil.value_or(leaf.notAfter));
  auto readyAt = whenTrusted(state, trust, end, false).at;
  if (tls.published.empty() && !state.seen.targets.empty()) {
    note(trust.holdouts.empty() ? Warning : Lasting, "UnknownCa",
         fmt::format("the CA of {} is unknown, so the targets are left as they are: put it in the Secret's {}, and any "
                     "intermediates in its {}; or use {}",
                     secret, policy.keys.bundle, policy.keys.certificate, adopt));
    // We cannot make a target trust an unknown CA, so the server keeps its present files until they expire.
    readyAt = trust.holdouts.empty() ? readyAt : end;
  }
  decision.propagating = readyAt > state.now;
  decision.expect(readyAt);
  return decision;
}

void noteIfUnreadable(const SecretFacts& secret, const std::string& name, Notice::Phase phase, Findings& findings) {
  if (secret.owner == Owner::Unknown) {
    findings.notices.push_back({secret.misconfigured ? Lasting : Problem, phase, "SecretUnreadable",
                                fmt::format("{} {}", name, secret.defect)});
  }
}

} // namespace

LeafDecision reviewOthersLeaf(const CaState& state) {
  const auto& [ca, tls, memory] = std::tie(state.seen.ca, state.seen.tls, state.seen.memory);
  LeafDecision decision;
  if (state.yieldsUntil) {
    decision.notices.push_back(
        {Warning, Notice::Phase::Leaf, "OtherSettings",
         fmt::format("another replica now keeps {} with another CA Secret or other keys: leaving it to "
                     "that one until {}. Restart this one to take it back",
                     state.tlsName(), formatTime(*state.yieldsUntil))});
    decision.lifetime = {tls.leaf->notAfter, state.leafDue(*tls.leaf)};
    decision.expect(*state.yieldsUntil);
    return decision;
  }
  if (tls.owner == Owner::User && !state.managesLeaf) {
    return reviewUsersLeaf(state);
  }
  noteIfUnreadable(ca, state.caName(), Notice::Phase::Ca, decision);
  noteIfUnreadable(tls, state.tlsName(), Notice::Phase::Leaf, decision);
  if (tls.owner == Owner::Nobody && !state.managesLeaf) {
    decision.expect(memory.usersLeafGoneAt.value_or(state.now) + usersLeafGrace);
  }
  return decision;
}

CaDecision reviewBorrowedCa(const CaState& state) {
  CaDecision decision;
  const auto& ca = state.seen.ca;
  const auto secret = state.caName();
  const auto note = [&decision](Notice::Severity severity, std::string code, std::string message) {
    decision.notices.push_back({severity, Notice::Phase::Ca, std::move(code), std::move(message)});
  };
  if (ca.owner == Owner::Nobody || ca.owner == Owner::Blank) {
    note(Problem, "WaitingForCa",
         fmt::format("{} holds no CA, and its CA is not ours to make: put one in its tls.crt and tls.key{}", secret,
                     state.policy.externalCa || state.policy.caIsForeign()
                         ? ""
                         : ", or create it empty for certkeeper to fill"));
    return decision;
  }
  if (!state.signer) {
    // Another certificate repairs its own CA, so that problem passes by itself.
    note(ca.owner == Owner::OtherCertificate ? Problem : Lasting, "CaUnusable",
         fmt::format("{} cannot sign: {}. It is not ours to change: put a usable CA and its key in it", secret,
                     ca.defect.empty() ? "its CA is not valid now" : ca.defect));
    if (ca.signer) {
      decision.expect(ca.signer->notBefore);
    }
    return decision;
  }
  if (!state.pending(Request::Kind::Ca).empty()) {
    note(Warning, "RequestRefused",
         fmt::format("a CA rotation is asked for, but {} is not ours to change: {}", secret,
                     state.followsOwner() ? "ask the certificate that owns it" : "replace the CA in it instead"));
  }
  const auto& signer = *state.signer;
  decision.expect(signer.notAfter, Deadline::Event::Expire);
  if (ca.owner == Owner::OtherCertificate) {
    note(Info, "SharedCa", fmt::format("{} is kept for another certificate: signing with it", secret));
    decision.lifetime = {signer.notAfter, signer.notAfter - ca.ownersRenewBefore, true};
    decision.expect(abandonedAt(signer, ca.ownersRenewBefore));
    return decision;
  }
  note(Info, "ExternalCa", fmt::format("{} is not managed by certkeeper: signing with it, never writing it", secret));
  // A CA whose whole lifetime is shorter than our renewal window must not raise warnings from its first day.
  const auto warnAt = signer.notAfter - std::min(state.policy.caRenewBefore, (signer.notAfter - signer.notBefore) / 3);
  decision.lifetime = {signer.notAfter, warnAt, true};
  decision.expect(warnAt);
  if (state.now >= warnAt) {
    note(Warning, "CaExpiring",
         fmt::format("the CA in {} expires at {}, and no leaf can outlive it: replace it", secret,
                     formatTime(signer.notAfter)));
  }
  return decision;
}

} // namespace certkeeper::rotation
