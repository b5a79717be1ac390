#include "rotation/retirement.hpp"

#include "base/text.hpp"
#include "rotation/sharing.hpp"

#include <algorithm>

namespace certkeeper::rotation {
namespace {

/// These limits keep the Secrets small, however often a rotation is asked for.
constexpr std::size_t maxRetired = 32;
constexpr std::size_t maxRequests = 32;
constexpr std::size_t maxServersNamed = 10;
/// A retired CA that comes back once may be from an old manifest. If it comes back again, somebody still needs it.
constexpr int removalsBeforeTolerating = 2;

WallTime plannedRetirement(const Policy& policy, const CaRecord& record) {
  const auto bySpec = policy.retireAfter ? *record.switchedAt + *policy.retireAfter : lastLeafEnd(record);
  return std::min({bySpec, record.retireBy.value_or(bySpec), record.notAfter});
}

bool neededByServer(const Servers& servers, const Fingerprint& root) {
  return servers.unknown || servers.dependents.contains(root);
}

/// Returns the time until which the other certificates of a shared CA need this root. Our own `retireAfter` takes
/// precedence over the owner's bundle.
WallTime sharedUntil(const CaState& state, const Fingerprint& root, const CaRecord& record) {
  if (state.followsOwner() && state.seen.ca.bundle.contains(root) && !state.policy.retireAfter) {
    return record.notAfter;
  }
  if (record.forcedOut) {
    return {};
  }
  const bool early = state.policy.retireAfter || record.retireBy;
  const auto grace = std::max(plannedRetirement(state.policy, record) - *record.switchedAt, 0ms);
  return membersNeedUntil(state, root, early ? std::optional(grace) : std::nullopt);
}

WallTime retirementTime(const CaState& state, const Fingerprint& root, const CaRecord& record) {
  const auto planned = plannedRetirement(state.policy, record);
  if (planned > state.now) {
    return planned;
  }
  const bool held = !record.forcedOut && neededByServer(state.seen.servers, root);
  return std::max({planned, held ? lastLeafEnd(record) : planned, sharedUntil(state, root, record)});
}

/// An early retirement also removes unknown CAs from the targets. Returns when that sweep is due, if one is pending.
std::optional<WallTime> sweepTime(const Policy& policy, const CaRecord& record) {
  const auto delay = record.retiresOthersAfter ? record.retiresOthersAfter : policy.retireAfter;
  if (!delay || !record.activeSince || record.swept) {
    return std::nullopt;
  }
  return *record.activeSince + std::min(*delay, policy.retireAfter.value_or(*delay));
}

/// Whether an early retirement removes this unknown CA. One that we issued after the rotation stays, because that means
/// that our Secrets were restored from an older backup.
bool inSweepOf(const CaRecord& record, const TrustedCa& unknown) {
  return unknown.maker == TrustedCa::Maker::Stranger ||
         (unknown.maker == TrustedCa::Maker::Us && unknown.notBefore + backdatedBy < *record.activeSince);
}

bool sweepIsDone(const CaState& state, const CaRecord& record) {
  for (const auto& target : state.seen.targets) {
    if (target.fields.empty() && !target.foreign()) {
      return false;
    }
    for (const auto& field : target.fields) {
      for (const auto& ca : field.cas) {
        if (state.history.find(ca.id) == nullptr && inSweepOf(record, ca) && (target.writable || !target.foreign())) {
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

void enforceLimits(CaState& state) {
  auto& [records, requests] = state.history;
  const auto& leaf = state.seen.tls.leaf;
  const auto trusted = newestFirst(state.history, false);
  for (std::size_t index = maxTrusted; index < trusted.size(); ++index) {
    const auto& root = trusted[index];
    const auto signs = [&root](const std::optional<Signer>& signer) { return signer && signer->root.id == root; };
    records[root].retired = !signs(state.signer) && !signs(state.previous) && !(leaf && leaf->root.id == root) &&
                            (state.managesLeaf || std::ranges::count(state.seen.tls.published, root, &Root::id) == 0);
  }
  const auto retired = newestFirst(state.history, true);
  for (std::size_t index = maxRetired; index < retired.size(); ++index) {
    records.erase(retired[index]);
  }
  // A request that is still annotated on an object must stay on record, or it would be honoured again.
  std::vector<std::pair<WallTime, std::string>> past;
  for (const auto& [id, honouredAt] : requests) {
    if (std::ranges::count(state.seen.requests, id, &Request::id) == 0) {
      past.emplace_back(honouredAt, id);
    }
  }
  std::ranges::sort(past, std::greater());
  for (std::size_t index = maxRequests; index < past.size(); ++index) {
    requests.erase(past[index].second);
  }
}

std::string howToForceRetirement(const CaState& state) {
  const auto& policy = state.policy;
  if (state.role == CaRole::Borrow) {
    return "turn probing off by removing " + policy.setting("probe", "probe");
  }
  return fmt::format("run `certkeeper rotate -n {} {} --ca --force`", policy.ns, policy.tlsSecret);
}

std::vector<std::string> serversInTheWay(const CaState& state) {
  const auto& servers = state.seen.servers;
  if (servers.unknown) {
    return state.seen.tls.heldBy;
  }
  std::set<std::string> names;
  for (const auto& [root, dependents] : servers.dependents) {
    const auto* record = state.history.find(root);
    if (record != nullptr && record->switchedAt && !record->retired &&
        plannedRetirement(state.policy, *record) <= state.now) {
      names.insert(dependents.begin(), dependents.end());
    }
  }
  std::vector<std::string> named(names.begin(), names.end());
  named.resize(std::min(named.size(), maxServersNamed));
  return named;
}

} // namespace

WallTime lastLeafEnd(const CaRecord& record) {
  const auto ours = *record.switchedAt + record.longestLeaf;
  return std::min(record.notAfter, std::max(ours, record.leavesUntil.value_or(ours)));
}

void retire(CaState& state) {
  auto& records = state.history.records;
  const auto& leaf = state.seen.tls.leaf;
  const auto& ca = state.seen.ca;
  const auto now = state.now;
  std::erase_if(records, [now](const auto& entry) { return entry.second.notAfter <= now; });
  // With one copy unreadable, or with the user's leaf in use, the history may not tell what is still needed.
  if (state.role != CaRole::Ignore) {
    for (auto& [root, record] : records) {
      // The stored leaf may be younger than the recorded switch, if a Secret was lost or restored since.
      const bool inUse = leaf && leaf->root.id == root && now < leaf->notAfter;
      // Another replica may sign with the previous CA for as long as its key is stored.
      const bool keyStored = ca.previous && ca.previous->root.id == root && ca.writable && state.role == CaRole::Own;
      record.retired =
          record.retired || (!inUse && !keyStored && record.switchedAt && retirementTime(state, root, record) <= now);
      if (const auto due = sweepTime(state.policy, record); due && *due <= now) {
        record.swept = sweepIsDone(state, record);
      }
    }
  } else {
    for (const auto& root : state.seen.tls.published) {
      if (const auto found = records.find(root.id); found != records.end()) {
        found->second.retired = false;
      }
    }
  }
  enforceLimits(state);
  state.heldBy = serversInTheWay(state);

  state.bundle = newestFirst(state.history, false);
  std::erase_if(state.bundle, [&state](const Fingerprint& root) { return !state.seen.available.contains(root); });
  if (state.signer) {
    std::ranges::stable_partition(state.bundle,
                                  [&state](const Fingerprint& root) { return root == state.signer->root.id; });
  }
}

bool isSwept(const CaState& state, const TrustedCa& unknown) {
  return state.role != CaRole::Ignore && std::ranges::any_of(state.history.records, [&](const auto& entry) {
           const auto& record = entry.second;
           const auto due = sweepTime(state.policy, record);
           return due && *due <= state.now && inSweepOf(record, unknown) &&
                  (record.forcesSwitch || !neededByServer(state.seen.servers, unknown.id));
         });
}

bool isTolerated(const CaState& state, const Target& target, const Fingerprint& root) {
  const auto& removals = state.seen.memory.removals;
  const auto found = removals.find({root, target.name});
  const auto* record = state.history.find(root);
  return found != removals.end() && found->second >= removalsBeforeTolerating && record != nullptr && record->retired &&
         !record->retireBy && !state.policy.retireAfter;
}

RetirementSchedule scheduleRetirements(const CaState& state) {
  RetirementSchedule schedule;
  if (state.role == CaRole::Ignore) {
    return schedule;
  }
  const auto noteIfAwaited = [&](WallTime due) {
    schedule.awaitsProbes |= state.seen.servers.unknown && due <= state.now;
  };
  for (const auto& [root, record] : state.history.records) {
    if (const auto due = sweepTime(state.policy, record)) {
      schedule.expect(*due, Deadline::Event::Retire);
      noteIfAwaited(*due);
    }
    if (record.switchedAt && !record.retired) {
      schedule.times[root] = retirementTime(state, root, record);
      schedule.expect(schedule.times[root], Deadline::Event::Retire);
      const auto planned = plannedRetirement(state.policy, record);
      noteIfAwaited(planned);
      schedule.overdue |= planned <= state.now;
    }
    schedule.expect(record.notAfter, record.retired ? Deadline::Event::Review : Deadline::Event::Expire);
  }
  if (!state.heldBy.empty()) {
    schedule.notices.push_back(
        {Notice::Severity::Warning, Notice::Phase::Trust, "RetirementHeld",
         fmt::format(
             "the old CA stays trusted, since {} still serves a leaf from it: reload or restart that server, or {}",
             join(state.heldBy), howToForceRetirement(state))});
  }
  return schedule;
}

} // namespace certkeeper::rotation
