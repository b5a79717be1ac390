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

void CaHistory::recordSwitch(const Fingerprint& root, WallTime now) {
  auto& signer = records.at(root);
  if (!signer.activeSince) {
    // A request to retire the old CAs still applies if the CA that was made for it was replaced before it could sign.
    for (const auto& [other, skipped] : records) {
      if (!skipped.activeSince && !skipped.switchedAt) {
        signer.retiresOthersAfter = lesserOfThoseSet(signer.retiresOthersAfter, skipped.retiresOthersAfter);
      }
    }
    signer.activeSince = now;
    for (auto& [other, record] : records) {
      if (other != root && !record.retired) {
        record.forcedOut |= signer.forcesSwitch;
        if (signer.retiresOthersAfter) {
          record.retireBy = std::min(now + *signer.retiresOthersAfter, record.retireBy.value_or(WallTime::max()));
        }
      }
    }
  }
  for (auto& [other, record] : records) {
    if (other != root && !record.switchedAt) {
      record.switchedAt = now;
    }
  }
}

const CaRecord* CaHistory::find(const Fingerprint& root) const {
  const auto found = records.find(root);
  return found == records.end() ? nullptr : &found->second;
}

} // namespace certkeeper::rotation
