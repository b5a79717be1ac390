#include "rotation/history.hpp"

#include <algorithm>

namespace certkeeper::rotation {
namespace {

void mergeInto(CaRecord& into, const CaRecord& other) {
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

void CaHistory::merge(const CaHistory& other) {
  for (const auto& [root, record] : other.records) {
    mergeInto(records.try_emplace(root, record).first->second, record);
  }
  for (const auto& [id, honouredAt] : other.requests) {
    auto& earliest = requests.try_emplace(id, honouredAt).first->second;
    earliest = std::min(earliest, honouredAt);
  }
}

const CaRecord* CaHistory::find(const Fingerprint& root) const {
  const auto found = records.find(root);
  return found == records.end() ? nullptr : &found->second;
}

} // namespace certkeeper::rotation
