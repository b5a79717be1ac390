// Reports on a CA or a leaf that this certificate does not own, and so never writes.

#include "rotation/ca_phase.hpp"
#include "rotation/decisions.hpp"

namespace certkeeper::rotation {
namespace {

using enum Notice::Severity;

std::string_view otherWayToGetCa(const Policy& policy) {
  if (policy.dialect == Dialect::CertManager) {
    return ", or check the Certificate that should issue it";
  }
  return policy.externalCa || policy.caIsForeign() ? "" : ", or create it empty for certkeeper to fill";
}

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
         fmt::format("{} cannot be served: {}. It is not managed by certkeeper: repair it, delete it, or let "
                     "certkeeper take it over with {}",
                     secret, tls.defect.empty() ? "its certificate is not valid now" : tls.defect, adopt));
    if (tls.leaf) {
      decision.expect(tls.leaf->notBefore);
    }
    return decision;
  }

  const auto& leaf = *state.leaf;
  note(Info, "ExternalLeaf",
       fmt::format("{} is not managed by certkeeper, which uses its certificate but never renews or changes it. Set {} "
                   "to let certkeeper take it over",
                   secret, adopt));
  if (!tls.unloadable.empty()) {
    note(policy.writesFiles ? Warning : Lasting, "LeafNotLoadable",
         fmt::format("{} {}; or let certkeeper take it over with {}", secret, tls.unloadable, adopt));
  }
  if (!state.pending(Request::Kind::Leaf).empty() || !state.pending(Request::Kind::Ca).empty()) {
    note(Warning, "RequestRefused",
         fmt::format("ignoring a rotation request, because certkeeper does not manage {}: renew the certificate with "
                     "the tool that issued it",
                     secret));
  }
  if (policy.retireAfter) {
    note(Warning, "RetireAfterIgnored",
         fmt::format("{} has no effect, because certkeeper does not manage {}, whose old CAs stay trusted until they "
                     "expire: remove the setting, or let certkeeper take the Secret over with {}",
                     policy.retireAfterSetting(), secret, adopt));
  }
  // Most issuers renew with a third of the lifetime left, so a leaf with a sixth left is overdue.
  const auto warnAt = leaf.notAfter - std::min(policy.renewBefore, (leaf.notAfter - leaf.notBefore) / 6);
  decision.lifetime = {leaf.notAfter, warnAt, true};
  decision.expect(warnAt);
  decision.expect(leaf.notAfter, Deadline::Event::Expire);
  if (state.now >= warnAt) {
    note(Warning, "LeafExpiring",
         fmt::format("the certificate in {} expires at {}: renew it, or let certkeeper take it over with {}", secret,
                     formatTime(leaf.notAfter), adopt));
  }

  const auto trust = state.trustIn(leaf.root.id);
  const auto end = std::min(leaf.notAfter, state.seen.deliveredUntil.value_or(leaf.notAfter));
  auto readyAt = whenTrusted(state, trust, end, false).at;
  if (tls.published.empty() && !state.seen.targets.empty()) {
    note(trust.holdouts.empty() ? Warning : Lasting, "UnknownCa",
         fmt::format(
             "certkeeper cannot find the CA that signed the certificate in {}, so it changes no CA bundle: put the CA "
             "in the Secret's {}, and any intermediates in its {}; or let certkeeper take the Secret over with {}",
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
         fmt::format(
             "another replica now writes {} with a different CA Secret or different data keys, as during a rollout, so "
             "this replica does not write it until {}. Restart this replica to make it write again now",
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
    if (const auto& owner = state.seen.caExpectedFrom; !owner.empty()) {
      note(Info, "WaitingForCa", fmt::format("waiting for {} to issue the CA in {}", owner, secret));
    } else {
      note(Problem, "WaitingForCa",
           fmt::format("{} {}, and this certificate does not own it: put a CA in its tls.crt and tls.key{}", secret,
                       ca.owner == Owner::Nobody ? "does not exist" : "holds no CA", otherWayToGetCa(state.policy)));
    }
    return decision;
  }
  if (!state.signer) {
    // Another certificate repairs its own CA, so that problem passes by itself.
    note(ca.owner == Owner::OtherCertificate ? Problem : Lasting, "CaUnusable",
         fmt::format("{} cannot sign: {}. This certificate does not own that Secret, so it cannot replace the CA: put "
                     "a usable CA and its key in it",
                     secret, ca.defect.empty() ? "its CA is not valid now" : ca.defect));
    if (ca.signer) {
      decision.expect(ca.signer->notBefore);
    }
    return decision;
  }
  if (!state.pending(Request::Kind::Ca).empty()) {
    note(Warning, "RequestRefused",
         fmt::format("ignoring a CA rotation request, because this certificate does not own {}: {}", secret,
                     state.followsOwner() ? "request the rotation on the certificate that owns it"
                                          : "replace the CA in it instead"));
  }
  const auto& signer = *state.signer;
  decision.expect(signer.notAfter, Deadline::Event::Expire);
  if (ca.owner == Owner::OtherCertificate) {
    note(Info, "SharedCa", fmt::format("signing with the CA in {}, which another certificate owns and renews", secret));
    decision.lifetime = {signer.notAfter, signer.notAfter - ca.ownersRenewBefore, true};
    decision.expect(abandonedAt(signer, ca.ownersRenewBefore));
    return decision;
  }
  note(Info, "ExternalCa",
       fmt::format("signing with the CA in {}, which is not managed by certkeeper and which it never renews or changes",
                   secret));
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
