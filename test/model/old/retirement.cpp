#include "base/text.hpp"
#include "situation.hpp"

#include <algorithm>

namespace certkeeper::rotation::old {
namespace {

/// These keep the Secrets small, however often a rotation is asked for.
constexpr std::size_t maxTrusted = 128;
constexpr std::size_t maxRetired = 32;
constexpr std::size_t maxRequests = 32;
constexpr std::size_t maxServersNamed = 10;
/// One return may be an old manifest. A second is somebody who still needs that CA.
constexpr int removalsBeforeTolerating = 2;

WallTime lastLeafEnd(const CaRecord& record) {
  const auto ours = *record.switchedAt + record.longestLeaf;
  return std::min(record.notAfter, std::max(ours, record.leavesUntil.value_or(ours)));
}

WallTime plannedRetirement(const Policy& spec, const CaRecord& record) {
  const auto bySpec = spec.retireAfter ? *record.switchedAt + *spec.retireAfter : lastLeafEnd(record);
  return std::min({bySpec, record.retireBy.value_or(bySpec), record.notAfter});
}

bool neededByServer(const Servers& servers, const Fingerprint& root) {
  return servers.unknown || servers.dependents.contains(root);
}

WallTime retirementTime(const Situation& situation, const Fingerprint& root, const CaRecord& record) {
  const auto planned = plannedRetirement(situation.spec, record);
  const bool held = planned <= situation.now && !record.forcedOut && neededByServer(situation.seen.servers, root);
  return held ? std::max(planned, lastLeafEnd(record)) : planned;
}

/// When the switch to this CA clears unknown ones from the targets, if it still has to.
std::optional<WallTime> sweepTime(const Policy& spec, const CaRecord& record) {
  const auto delay = record.retiresOthersAfter ? record.retiresOthersAfter : spec.retireAfter;
  if (!delay || !record.activeSince || record.swept) {
    return std::nullopt;
  }
  return *record.activeSince + std::min(*delay, spec.retireAfter.value_or(*delay));
}

/// One of ours that is younger than the switch was not retired by it: our Secrets are from a backup.
bool inSweepOf(const CaRecord& record, const TrustedCa& unknown) {
  return unknown.maker == TrustedCa::Maker::Stranger ||
         (unknown.maker == TrustedCa::Maker::Us && unknown.notBefore + backdate < *record.activeSince);
}

bool sweepIsDone(const Situation& situation, const CaRecord& record) {
  for (const auto& target : situation.seen.targets) {
    if (target.fields.empty() && !target.foreign) {
      return false;
    }
    for (const auto& field : target.fields) {
      for (const auto& ca : field.cas) {
        if (situation.history.find(ca.id) == nullptr && inSweepOf(record, ca) && (target.writable || !target.foreign)) {
          return false;
        }
      }
    }
  }
  return true;
}

Bundle newestFirst(const CaHistory& history, bool retired) {
  Bundle roots;
  for (const auto& [root, record] : history.records) {
    if (record.retired == retired) {
      roots.push_back(root);
    }
  }
  std::ranges::stable_sort(roots, std::greater(),
                           [&history](const Fingerprint& root) { return history.find(root)->addedAt; });
  return roots;
}

void enforceLimits(Situation& situation) {
  auto& [records, requests] = situation.history;
  const auto& leaf = situation.seen.tls.leaf;
  const auto trusted = newestFirst(situation.history, false);
  for (std::size_t index = maxTrusted; index < trusted.size(); ++index) {
    const auto& root = trusted[index];
    const auto signs = [&root](const std::optional<Signer>& signer) { return signer && signer->root.id == root; };
    records[root].retired = !signs(situation.signer) && !signs(situation.previous) && !(leaf && leaf->root.id == root);
  }
  const auto retired = newestFirst(situation.history, true);
  for (std::size_t index = maxRetired; index < retired.size(); ++index) {
    records.erase(retired[index]);
  }
  // A token that is still on an object must never look new again.
  std::vector<std::pair<WallTime, std::string>> past;
  for (const auto& [id, honouredAt] : requests) {
    if (std::ranges::count(situation.seen.requests, id, &Request::id) == 0) {
      past.emplace_back(honouredAt, id);
    }
  }
  std::ranges::sort(past, std::greater());
  for (std::size_t index = maxRequests; index < past.size(); ++index) {
    requests.erase(past[index].second);
  }
}

std::vector<std::string> serversInTheWay(const Situation& situation) {
  const auto& servers = situation.seen.servers;
  if (servers.unknown) {
    return situation.seen.tls.heldBy;
  }
  std::set<std::string> names;
  for (const auto& [root, dependents] : servers.dependents) {
    const auto* record = situation.history.find(root);
    if (record != nullptr && record->switchedAt && !record->retired &&
        plannedRetirement(situation.spec, *record) <= situation.now) {
      names.insert(dependents.begin(), dependents.end());
    }
  }
  std::vector<std::string> named(names.begin(), names.end());
  named.resize(std::min(named.size(), maxServersNamed));
  return named;
}

} // namespace

void recordSwitch(CaHistory& history, const Fingerprint& root, WallTime now) {
  auto& signer = history.records.at(root);
  if (!signer.activeSince) {
    // A request is still honoured if its CA was replaced before it could sign.
    for (const auto& [other, skipped] : history.records) {
      if (!skipped.activeSince && !skipped.switchedAt) {
        signer.retiresOthersAfter = lesserOfThoseSet(signer.retiresOthersAfter, skipped.retiresOthersAfter);
      }
    }
    signer.activeSince = now;
    for (auto& [other, record] : history.records) {
      if (other != root && !record.retired) {
        record.forcedOut |= signer.forcesSwitch;
        if (signer.retiresOthersAfter) {
          record.retireBy = std::min(now + *signer.retiresOthersAfter, record.retireBy.value_or(WallTime::max()));
        }
      }
    }
  }
  for (auto& [other, record] : history.records) {
    if (other != root && !record.switchedAt) {
      record.switchedAt = now;
    }
  }
}

void retire(Situation& situation) {
  auto& records = situation.history.records;
  const auto& leaf = situation.seen.tls.leaf;
  const auto& ca = situation.seen.ca;
  const auto now = situation.now;
  std::erase_if(records, [now](const auto& entry) { return entry.second.notAfter <= now; });
  // With one copy unreadable, or with the user's leaf in use, the ledger may not tell what is still needed.
  if (situation.role != CaRole::Ignore) {
    for (auto& [root, record] : records) {
      // The stored leaf may be younger than the recorded switch, if a Secret was lost or restored since.
      const bool inUse = leaf && leaf->root.id == root && now < leaf->notAfter;
      // Another replica may sign with the previous CA for as long as its key is stored.
      const bool keyStored =
          ca.previous && ca.previous->root.id == root && ca.writable && situation.role == CaRole::Keep;
      record.retired |= !inUse && !keyStored && record.switchedAt && retirementTime(situation, root, record) <= now;
      if (const auto due = sweepTime(situation.spec, record); due && *due <= now) {
        record.swept = sweepIsDone(situation, record);
      }
    }
  } else {
    for (const auto& root : situation.seen.tls.published) {
      if (const auto found = records.find(root.id); found != records.end()) {
        found->second.retired = false;
      }
    }
  }
  enforceLimits(situation);
  situation.heldBy = serversInTheWay(situation);

  situation.bundle = newestFirst(situation.history, false);
  std::erase_if(situation.bundle,
                [&situation](const Fingerprint& root) { return !situation.seen.available.contains(root); });
  if (situation.signer) {
    std::ranges::stable_partition(situation.bundle,
                                  [&situation](const Fingerprint& root) { return root == situation.signer->root.id; });
  }
}

bool swept(const Situation& situation, const TrustedCa& unknown) {
  return situation.role != CaRole::Ignore && std::ranges::any_of(situation.history.records, [&](const auto& entry) {
           const auto& record = entry.second;
           const auto due = sweepTime(situation.spec, record);
           return due && *due <= situation.now && inSweepOf(record, unknown) &&
                  (record.forcesSwitch || !neededByServer(situation.seen.servers, unknown.id));
         });
}

bool tolerated(const Situation& situation, const Target& target, const Fingerprint& root) {
  const auto& removals = situation.seen.memory.removals;
  const auto found = removals.find({root, target.name});
  const auto* record = situation.history.find(root);
  return found != removals.end() && found->second >= removalsBeforeTolerating && record != nullptr && record->retired &&
         !record->retireBy && !situation.spec.retireAfter;
}

void planRetirements(const Situation& situation, Plan& plan) {
  const auto noteIfAwaited = [&](WallTime due) {
    plan.awaitsProbes |= situation.seen.servers.unknown && due <= situation.now;
  };
  for (const auto& [root, record] : situation.history.records) {
    if (const auto due = sweepTime(situation.spec, record)) {
      expect(situation, plan, *due, Deadline::Event::Retire);
      noteIfAwaited(*due);
    }
    if (record.switchedAt && !record.retired) {
      plan.retirements[root] = retirementTime(situation, root, record);
      expect(situation, plan, plan.retirements[root], Deadline::Event::Retire);
      noteIfAwaited(plannedRetirement(situation.spec, record));
    }
    expect(situation, plan, record.notAfter, record.retired ? Deadline::Event::Review : Deadline::Event::Expire);
  }
  if (!situation.heldBy.empty()) {
    plan.held = true;
    plan.notices.push_back(
        {Notice::Severity::Warning, Notice::Phase::Trust, "RetirementHeld",
         fmt::format("the old CA stays trusted, since {} still serves a leaf from it: reload or "
                     "restart that, or {}",
                     join(situation.heldBy),
                     situation.role == CaRole::Borrow ? "turn probing off" : "run `certkeeper rotate --ca --force`")});
  }
}

} // namespace certkeeper::rotation::old
