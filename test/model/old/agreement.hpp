#pragma once

#include "situation.hpp"

#include <stdexcept>

namespace certkeeper::rotation::old {

inline auto partsOf(const WriteTarget& it) {
  return std::tuple(it.reason, it.index, it.bundles, it.restoresLeaf, it.removes, it.crowdedOut);
}
inline auto partsOf(const WriteCa& it) { return std::tuple(it.reason, it.signer, it.previous, it.history, it.bundle); }
inline auto partsOf(const WriteTls& it) {
  const auto leaf = it.leaf.value_or(NewLeaf());
  return std::tuple(it.reason, leaf.signer.id, leaf.notAfter, leaf.keepsNames, it.history, it.bundle, it.externalSigner,
                    it.heldBy, it.removesStrayCaKey);
}
inline auto partsOf(const std::optional<Lifetime>& it) {
  return it ? std::tuple(it->notAfter, it->renewAt, it->external) : std::tuple(WallTime(), WallTime(), false);
}
inline auto partsOf(const Plan& it) {
  std::vector<std::pair<bool, bool>> targets;
  for (const auto& verdict : it.targets) {
    targets.emplace_back(verdict.inSync, verdict.trustsLeaf);
  }
  return std::tuple(it.step ? it.step->index() : 9, it.reads.targets, it.reads.tls, it.reads.ca, it.next, it.blocked,
                    it.usable, it.sound, it.switchPending, it.held, it.awaitsProbes, it.leafPropagating, it.bundle,
                    it.retirements, partsOf(it.ca), partsOf(it.leaf), targets, it.notices, it.memory);
}

/// Throws unless the planner and its predecessor agree on every field of the plan.
inline void requireAgreement(const Policy& policy, const Observed& observed, WallTime now) {
  const auto before = old::plan(policy, observed, now);
  const auto after = rotation::plan(policy, observed, now);
  const auto sameStep = [&after]<class Write>(const Write& write) {
    return partsOf(write) == partsOf(std::get<Write>(*after.step));
  };
  if (partsOf(before) != partsOf(after) || (before.step && !std::visit(sameStep, *before.step))) {
    throw std::logic_error("the two planners differ");
  }
}

} // namespace certkeeper::rotation::old
