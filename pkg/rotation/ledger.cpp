#include "rotation/ledger.hpp"

#include <algorithm>

namespace certkeeper::rotation {
namespace {

void mergeInto(Authority& into, const Authority& other) {
  into.addedAt = std::min(into.addedAt, other.addedAt);
  into.notAfter = std::max(into.notAfter, other.notAfter);
  into.longestLeaf = std::max(into.longestLeaf, other.longestLeaf);
  into.leavesUntil = std::max(into.leavesUntil, other.leavesUntil);
  into.activeSince = std::max(into.activeSince, other.activeSince);
  into.switchedAt = std::max(into.switchedAt, other.switchedAt);
  into.retireBy = lesserOfThoseSet(into.retireBy, other.retireBy);
  into.retiresOthersAfter = lesserOfThoseSet(into.retiresOthersAfter, other.retiresOthersAfter);
  into.retired |= other.retired;
  into.forcedOut |= other.forcedOut;
  into.forcesSwitch |= other.forcesSwitch;
  into.swept |= other.swept;
}

} // namespace

void Ledger::merge(const Ledger& other) {
  for (const auto& [root, authority] : other.authorities) {
    mergeInto(authorities.try_emplace(root, authority).first->second, authority);
  }
  for (const auto& [id, honouredAt] : other.requests) {
    auto& earliest = requests.try_emplace(id, honouredAt).first->second;
    earliest = std::min(earliest, honouredAt);
  }
}

const Authority* Ledger::find(const Fingerprint& root) const {
  const auto found = authorities.find(root);
  return found == authorities.end() ? nullptr : &found->second;
}

} // namespace certkeeper::rotation
