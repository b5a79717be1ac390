#include "rotation/decisions.hpp"
#include "rotation/retirement.hpp"

#include <algorithm>

namespace certkeeper::rotation {
namespace {

constexpr std::size_t maxUnknown = 16;

/// Returns our roots, followed by the unknown CAs that stay in this field.
Bundle wantedIn(const CaState& state, const Target& target, const BundleField& field, std::size_t& crowdedOut) {
  std::vector<const TrustedCa*> unknown;
  for (const auto& ca : field.cas) {
    const bool isOwners = target.borrowed && ca.maker != TrustedCa::Maker::Us;
    const bool stays =
        state.history.find(ca.id) == nullptr ? isOwners || !isSwept(state, ca) : isTolerated(state, target, ca.id);
    if (stays && state.now < ca.notAfter) {
      unknown.push_back(&ca);
    }
  }
  std::ranges::stable_sort(unknown, std::greater(), &TrustedCa::notBefore);
  auto bundle = state.bundle;
  const auto& leaf = state.seen.tls.leaf;
  std::size_t counted = 0;
  const bool strangersAreNeeded = target.shared || state.seen.memory.thinnedTargets.contains(target.name);
  for (const auto* ca : unknown) {
    // A CA that is still in use does not count towards the limit. If we removed it, calls would fail until its owner
    // put it back.
    const bool inUse = ca->maker == TrustedCa::Maker::OtherCertificate ||
                       (ca->maker == TrustedCa::Maker::Stranger && strangersAreNeeded) ||
                       (leaf && leaf->root.id == ca->id);
    if (inUse || ++counted <= maxUnknown) {
      bundle.push_back(ca->id);
    } else {
      ++crowdedOut;
    }
  }
  return bundle;
}

/// Returns the most serious difference. The order of the CAs is not one.
std::optional<Reason> whyRewrite(const CaState& state, const Target& target, const std::vector<Bundle>& wanted) {
  if (!std::ranges::all_of(state.bundle, [&target](const Fingerprint& root) { return trusts(target, root); })) {
    return Reason::TrustMissing;
  }
  // Calls work whoever owns the field, so a refused attempt to give up its ownership is not reported as a problem.
  auto reason = target.ownsField && target.writable ? std::optional(Reason::FieldReleased) : std::nullopt;
  for (std::size_t index = 0; index < wanted.size(); ++index) {
    if (target.fields[index].cas.size() != wanted[index].size()) {
      return Reason::Retired;
    }
    if (target.fields[index].needsRewrite) {
      reason = Reason::Junk;
    }
  }
  return reason;
}

std::optional<WriteTarget> rewrite(const CaState& state, std::size_t index) {
  const auto& target = state.seen.targets[index];
  // A target is left alone until we have a root to put in it.
  if (state.bundle.empty() || target.fields.empty()) {
    return std::nullopt;
  }
  WriteTarget write{.index = index};
  for (const auto& field : target.fields) {
    const auto& wanted = write.bundles.emplace_back(wantedIn(state, target, field, write.crowdedOut));
    for (const auto& ca : field.cas) {
      if (state.history.find(ca.id) != nullptr && std::ranges::count(wanted, ca.id) == 0) {
        write.removes.insert(ca.id);
      }
    }
  }
  const auto reason = whyRewrite(state, target, write.bundles);
  if (!reason) {
    return std::nullopt;
  }
  write.reason = *reason;
  write.restoresLeaf = *reason == Reason::TrustMissing && state.leaf && !trusts(target, state.leaf->root.id);
  return write;
}

} // namespace

TrustDecision planTrust(const CaState& state, std::size_t index) {
  const auto& target = state.seen.targets[index];
  TrustDecision decision;
  decision.write = rewrite(state, index);
  decision.verdict = {.inSync = !decision.write && !target.fields.empty() && !state.bundle.empty(),
                      .trustsLeaf = state.leaf && target.defect.empty() && !target.callsMissingName &&
                                    trusts(target, state.leaf->root.id)};
  if (!target.defect.empty()) {
    const auto severity = target.misconfigured ? Notice::Severity::Lasting : Notice::Severity::Problem;
    decision.notices.push_back({target.foreign() ? Notice::Severity::Warning : severity, Notice::Phase::Trust,
                                target.misconfigured ? "TargetMismatch" : "TargetUnreadable", target.defect});
  }
  for (const auto& field : target.fields) {
    for (const auto& ca : field.cas) {
      decision.expect(ca.notAfter, Deadline::Event::Expire);
    }
  }
  return decision;
}

std::optional<WriteTarget> planWithdrawal(const CaState& state, std::size_t index,
                                          const std::set<Fingerprint>& spared) {
  WriteTarget write{.reason = Reason::Withdrawn, .index = index};
  bool changes = false;
  for (const auto& field : state.seen.targets[index].fields) {
    auto& kept = write.bundles.emplace_back();
    for (const auto& ca : field.cas) {
      const bool ours = state.history.find(ca.id) != nullptr || ca.maker == TrustedCa::Maker::Us;
      if (ours && !spared.contains(ca.id)) {
        changes = true;
      } else {
        kept.push_back(ca.id);
      }
    }
  }
  return changes ? std::optional(std::move(write)) : std::nullopt;
}

} // namespace certkeeper::rotation
