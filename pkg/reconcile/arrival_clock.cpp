#include "reconcile/arrival_clock.hpp"

#include "rotation/ca_state.hpp"

#include <algorithm>

namespace certkeeper::reconcile {
namespace {

std::set<rotation::Fingerprint> rootsYetToSign(const rotation::Observed& facts) {
  std::set<rotation::Fingerprint> roots;
  if (facts.ca.signer) {
    roots.insert(facts.ca.signer->root.id);
  }
  for (const auto& [root, record] : facts.ca.history.records) {
    if (!record.switchedAt) {
      roots.insert(root);
    }
  }
  if (facts.tls.leaf) {
    roots.erase(facts.tls.leaf->root.id);
  }
  return roots;
}

/// Returns the writable targets that lack the root, among those for which a rotation waits a limited time. If `earlier`
/// is given, only targets in that set are returned.
std::set<std::string> boundedLacking(const rotation::Observed& facts, const rotation::Fingerprint& root,
                                     const std::set<std::string>* earlier) {
  std::set<std::string> names;
  for (const auto& target : facts.targets) {
    if (target.gate == rotation::Gate::Bounded && (earlier == nullptr || earlier->contains(target.name)) &&
        !rotation::trusts(target, root) && !rotation::isStuck(target)) {
      names.insert(target.name);
    }
  }
  return names;
}

} // namespace

std::map<rotation::Fingerprint, rotation::Arrival> ArrivalClock::see(const rotation::Observed& facts,
                                                                     const std::string& tlsUid, MonotonicTime now) {
  std::vector<Timed> present;
  std::map<rotation::Fingerprint, rotation::Arrival> arrivals;
  for (const auto& root : rootsYetToSign(facts)) {
    const auto known = std::ranges::find(timed_, root, &Timed::root);
    const bool isNew = known == timed_.end();
    auto& timed = present.emplace_back(isNew ? Timed{root} : *known);
    if (isNew || !timed.unattempted.empty()) {
      timed.seenAt = now;
      timed.unattempted = boundedLacking(facts, root, isNew ? nullptr : &timed.unattempted);
    }
    const auto holder = facts.tls.bundle.contains(root) && !facts.tls.truststoreIsStuck ? tlsUid : std::string();
    if (holder.empty() || holder != timed.heldBy) {
      timed.heldBy = holder;
      timed.heldSince = now;
    }
    arrivals[root] = {now - timed.seenAt, now - timed.heldSince};
  }
  timed_ = std::move(present);
  return arrivals;
}

} // namespace certkeeper::reconcile
