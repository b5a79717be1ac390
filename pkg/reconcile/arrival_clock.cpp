#include "reconcile/arrival_clock.hpp"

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

} // namespace

std::map<rotation::Fingerprint, rotation::Arrival> ArrivalClock::see(const rotation::Observed& facts,
                                                                     const std::string& tlsUid, MonotonicTime now) {
  std::vector<Timed> present;
  std::map<rotation::Fingerprint, rotation::Arrival> arrivals;
  for (const auto& root : rootsYetToSign(facts)) {
    const auto known = std::ranges::find(timed_, root, &Timed::root);
    auto& timed = present.emplace_back(known == timed_.end() ? Timed{root, now} : *known);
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
