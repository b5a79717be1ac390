#include "situation.hpp"

#include <algorithm>

namespace certkeeper::rotation::old {
namespace {

constexpr std::size_t maxUnknown = 16;

std::optional<Duration> heldFor(const BundleField& field, const Fingerprint& root) {
  const auto found = std::ranges::find(field.cas, root, &TrustedCa::id);
  return found == field.cas.end() ? std::nullopt : found->heldFor;
}

bool trusts(const Target& target, const Fingerprint& root) {
  return !target.fields.empty() && std::ranges::all_of(target.fields, [&root](const BundleField& field) {
    return heldFor(field, root).has_value();
  });
}

/// Ours, then the unknown CAs of this slot that stay.
Bundle wantedIn(const Situation& situation, const Target& target, const BundleField& field, std::size_t& crowdedOut) {
  std::vector<const TrustedCa*> unknown;
  for (const auto& ca : field.cas) {
    const bool stays =
        situation.history.find(ca.id) == nullptr ? !swept(situation, ca) : tolerated(situation, target, ca.id);
    if (stays && situation.now < ca.notAfter) {
      unknown.push_back(&ca);
    }
  }
  std::ranges::stable_sort(unknown, std::greater(), &TrustedCa::notBefore);
  auto bundle = situation.bundle;
  const auto& leaf = situation.seen.tls.leaf;
  std::size_t counted = 0;
  for (const auto* ca : unknown) {
    // Another certificate would put its CA back, and its calls would fail meanwhile.
    const bool inUse = ca->maker == TrustedCa::Maker::OtherCertificate || (leaf && leaf->root.id == ca->id);
    if (inUse || ++counted <= maxUnknown) {
      bundle.push_back(ca->id);
    } else {
      ++crowdedOut;
    }
  }
  return bundle;
}

/// The weightiest difference, if there is one. Order is none.
std::optional<Reason> whyRewrite(const Situation& situation, const Target& target, const std::vector<Bundle>& wanted) {
  if (!std::ranges::all_of(situation.bundle, [&target](const Fingerprint& root) { return trusts(target, root); })) {
    return Reason::TrustMissing;
  }
  std::optional<Reason> reason;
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

std::optional<WriteTarget> rewrite(const Situation& situation, std::size_t index) {
  const auto& target = situation.seen.targets[index];
  // With nothing of ours to put in, a target is not ours to tidy.
  if (situation.bundle.empty() || target.fields.empty()) {
    return std::nullopt;
  }
  WriteTarget write{.index = index};
  for (const auto& field : target.fields) {
    const auto& wanted = write.bundles.emplace_back(wantedIn(situation, target, field, write.crowdedOut));
    for (const auto& ca : field.cas) {
      if (situation.history.find(ca.id) != nullptr && std::ranges::count(wanted, ca.id) == 0) {
        write.removes.insert(ca.id);
      }
    }
  }
  const auto reason = whyRewrite(situation, target, write.bundles);
  if (!reason) {
    return std::nullopt;
  }
  write.reason = *reason;
  write.restoresLeaf = *reason == Reason::TrustMissing && situation.leaf && !trusts(target, situation.leaf->root.id);
  return write;
}

} // namespace

Trust trustIn(const Situation& situation, const Fingerprint& root) {
  Trust trust;
  for (const auto& target : situation.seen.targets) {
    if (target.foreign) {
      continue;
    }
    if (!trusts(target, root)) {
      trust.holdouts.push_back(target.name);
      continue;
    }
    for (const auto& field : target.fields) {
      trust.heldFor = std::min(*heldFor(field, root), trust.heldFor.value_or(Duration::max()));
    }
  }
  return trust;
}

std::optional<WriteTarget> planTrust(const Situation& situation, Plan& plan) {
  const auto& targets = situation.seen.targets;
  std::vector<WriteTarget> writes;
  for (std::size_t index = 0; index < targets.size(); ++index) {
    const auto& target = targets[index];
    auto write = rewrite(situation, index);
    plan.targets.push_back({.inSync = !write && !target.fields.empty() && !situation.bundle.empty(),
                            .trustsLeaf = situation.leaf && target.defect.empty() && !target.callsMissingName &&
                                          trusts(target, situation.leaf->root.id)});
    if (write) {
      writes.push_back(std::move(*write));
    }
    if (!target.defect.empty()) {
      const auto severity = target.misconfigured ? Notice::Severity::Lasting : Notice::Severity::Problem;
      plan.notices.push_back({target.foreign ? Notice::Severity::Warning : severity, Notice::Phase::Trust,
                              target.misconfigured ? "TargetMismatch" : "TargetUnreadable", target.defect});
    }
    for (const auto& field : target.fields) {
      for (const auto& ca : field.cas) {
        expect(situation, plan, ca.notAfter, Deadline::Event::Expire);
      }
    }
  }
  std::ranges::stable_partition(writes, &WriteTarget::restoresLeaf);
  std::optional<WriteTarget> later;
  for (auto& write : writes) {
    const auto& target = targets[write.index];
    if (!situation.spec.targetsOptIn || !target.foreign || !target.writable) {
      propose(plan, target.writable, std::move(write));
    } else if (!later) {
      later = std::move(write);
    }
  }
  return later;
}

std::optional<WriteTarget> planWithdrawal(const Policy& spec, const Observed& observed, WallTime now,
                                          const std::set<Fingerprint>& spared) {
  const auto situation = assess(spec, observed, now);
  for (std::size_t index = 0; index < observed.targets.size(); ++index) {
    WriteTarget write{.reason = Reason::Withdrawn, .index = index};
    bool changes = false;
    for (const auto& field : observed.targets[index].fields) {
      auto& kept = write.bundles.emplace_back();
      for (const auto& ca : field.cas) {
        const bool ours = situation.history.find(ca.id) != nullptr || ca.maker == TrustedCa::Maker::Us;
        if (ours && !spared.contains(ca.id)) {
          changes = true;
        } else {
          kept.push_back(ca.id);
        }
      }
    }
    if (changes && observed.targets[index].writable) {
      return write;
    }
  }
  return std::nullopt;
}

} // namespace certkeeper::rotation::old
