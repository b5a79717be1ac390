#include "base/text.hpp"
#include "pki/issue.hpp"
#include "rotation/situation.hpp"

#include <algorithm>

namespace certkeeper::rotation {
namespace {

/// These keep the Secrets small, however often a rotation is asked for.
constexpr std::size_t maxTrusted = 128;
constexpr std::size_t maxRetired = 32;
constexpr std::size_t maxRequests = 32;
constexpr std::size_t maxServersNamed = 10;
/// One return may be an old manifest. A second is somebody who still needs that CA.
constexpr int removalsBeforeTolerating = 2;

WallTime lastLeafEnd(const Authority& authority) {
  const auto ours = *authority.switchedAt + authority.longestLeaf;
  return std::min(authority.notAfter, std::max(ours, authority.leavesUntil.value_or(ours)));
}

WallTime plannedRetirement(const Spec& spec, const Authority& authority) {
  const auto bySpec = spec.retireAfter ? *authority.switchedAt + *spec.retireAfter : lastLeafEnd(authority);
  return std::min({bySpec, authority.retireBy.value_or(bySpec), authority.notAfter});
}

bool neededByServer(const Servers& servers, const Fingerprint& root) {
  return servers.unknown || servers.dependents.contains(root);
}

WallTime retirementTime(const Situation& situation, const Fingerprint& root, const Authority& authority) {
  const auto planned = plannedRetirement(situation.spec, authority);
  const bool held = planned <= situation.now && !authority.forcedOut && neededByServer(situation.seen.servers, root);
  return held ? std::max(planned, lastLeafEnd(authority)) : planned;
}

/// When the switch to this CA clears unknown ones from the targets, if it still has to.
std::optional<WallTime> sweepTime(const Spec& spec, const Authority& authority) {
  const auto delay = authority.retiresOthersAfter ? authority.retiresOthersAfter : spec.retireAfter;
  if (!delay || !authority.activeSince || authority.swept) {
    return std::nullopt;
  }
  return *authority.activeSince + std::min(*delay, spec.retireAfter.value_or(*delay));
}

/// One of ours that is younger than the switch was not retired by it: our Secrets are from a backup.
bool inSweepOf(const Authority& authority, const TrustedCa& unknown) {
  return unknown.maker == TrustedCa::Maker::Stranger ||
         (unknown.maker == TrustedCa::Maker::Us && unknown.notBefore + pki::backdate < *authority.activeSince);
}

bool sweepIsDone(const Situation& situation, const Authority& authority) {
  for (const auto& target : situation.seen.targets) {
    if (target.slots.empty() && !target.foreign) {
      return false;
    }
    for (const auto& slot : target.slots) {
      for (const auto& ca : slot.cas) {
        if (situation.ledger.find(ca.id) == nullptr && inSweepOf(authority, ca) &&
            (target.writable || !target.foreign)) {
          return false;
        }
      }
    }
  }
  return true;
}

Bundle newestFirst(const Ledger& ledger, bool retired) {
  Bundle roots;
  for (const auto& [root, authority] : ledger.authorities) {
    if (authority.retired == retired) {
      roots.push_back(root);
    }
  }
  std::ranges::stable_sort(roots, std::greater(),
                           [&ledger](const Fingerprint& root) { return ledger.find(root)->addedAt; });
  return roots;
}

void enforceLimits(Situation& situation) {
  auto& [authorities, requests] = situation.ledger;
  const auto& leaf = situation.seen.tls.leaf;
  const auto trusted = newestFirst(situation.ledger, false);
  for (std::size_t index = maxTrusted; index < trusted.size(); ++index) {
    const auto& root = trusted[index];
    const auto signs = [&root](const std::optional<Signer>& signer) { return signer && signer->root.id == root; };
    authorities[root].retired =
        !signs(situation.signer) && !signs(situation.previous) && !(leaf && leaf->root.id == root);
  }
  const auto retired = newestFirst(situation.ledger, true);
  for (std::size_t index = maxRetired; index < retired.size(); ++index) {
    authorities.erase(retired[index]);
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
    const auto* authority = situation.ledger.find(root);
    if (authority != nullptr && authority->switchedAt && !authority->retired &&
        plannedRetirement(situation.spec, *authority) <= situation.now) {
      names.insert(dependents.begin(), dependents.end());
    }
  }
  std::vector<std::string> named(names.begin(), names.end());
  named.resize(std::min(named.size(), maxServersNamed));
  return named;
}

} // namespace

void recordSwitch(Ledger& ledger, const Fingerprint& root, WallTime now) {
  auto& signer = ledger.authorities.at(root);
  if (!signer.activeSince) {
    // A request is still honoured if its CA was replaced before it could sign.
    for (const auto& [other, skipped] : ledger.authorities) {
      if (!skipped.activeSince && !skipped.switchedAt) {
        signer.retiresOthersAfter = lesserOfThoseSet(signer.retiresOthersAfter, skipped.retiresOthersAfter);
      }
    }
    signer.activeSince = now;
    for (auto& [other, authority] : ledger.authorities) {
      if (other != root && !authority.retired) {
        authority.forcedOut |= signer.forcesSwitch;
        if (signer.retiresOthersAfter) {
          authority.retireBy = std::min(now + *signer.retiresOthersAfter, authority.retireBy.value_or(WallTime::max()));
        }
      }
    }
  }
  for (auto& [other, authority] : ledger.authorities) {
    if (other != root && !authority.switchedAt) {
      authority.switchedAt = now;
    }
  }
}

void retire(Situation& situation) {
  auto& authorities = situation.ledger.authorities;
  const auto& leaf = situation.seen.tls.leaf;
  const auto& ca = situation.seen.ca;
  const auto now = situation.now;
  std::erase_if(authorities, [now](const auto& entry) { return entry.second.notAfter <= now; });
  // With one copy unreadable, or with the user's leaf in use, the ledger may not tell what is still needed.
  if (situation.role != CaRole::Ignore) {
    for (auto& [root, authority] : authorities) {
      // The stored leaf may be younger than the recorded switch, if a Secret was lost or restored since.
      const bool inUse = leaf && leaf->root.id == root && now < leaf->notAfter;
      // Another replica may sign with the previous CA for as long as its key is stored.
      const bool keyStored =
          ca.previous && ca.previous->root.id == root && ca.writable && situation.role == CaRole::Keep;
      authority.retired |=
          !inUse && !keyStored && authority.switchedAt && retirementTime(situation, root, authority) <= now;
      if (const auto due = sweepTime(situation.spec, authority); due && *due <= now) {
        authority.swept = sweepIsDone(situation, authority);
      }
    }
  } else {
    for (const auto& root : situation.seen.tls.published) {
      if (const auto found = authorities.find(root.id); found != authorities.end()) {
        found->second.retired = false;
      }
    }
  }
  enforceLimits(situation);
  situation.heldBy = serversInTheWay(situation);

  situation.bundle = newestFirst(situation.ledger, false);
  std::erase_if(situation.bundle,
                [&situation](const Fingerprint& root) { return !situation.seen.available.contains(root); });
  if (situation.signer) {
    std::ranges::stable_partition(situation.bundle,
                                  [&situation](const Fingerprint& root) { return root == situation.signer->root.id; });
  }
}

bool swept(const Situation& situation, const TrustedCa& unknown) {
  return situation.role != CaRole::Ignore && std::ranges::any_of(situation.ledger.authorities, [&](const auto& entry) {
           const auto& authority = entry.second;
           const auto due = sweepTime(situation.spec, authority);
           return due && *due <= situation.now && inSweepOf(authority, unknown) &&
                  (authority.forcesSwitch || !neededByServer(situation.seen.servers, unknown.id));
         });
}

bool tolerated(const Situation& situation, const Target& target, const Fingerprint& root) {
  const auto& removals = situation.seen.memory.removals;
  const auto found = removals.find({root, target.name});
  const auto* authority = situation.ledger.find(root);
  return found != removals.end() && found->second >= removalsBeforeTolerating && authority != nullptr &&
         authority->retired && !authority->retireBy && !situation.spec.retireAfter;
}

void planRetirements(const Situation& situation, Plan& plan) {
  const auto noteIfAwaited = [&](WallTime due) {
    plan.awaitsProbes |= situation.seen.servers.unknown && due <= situation.now;
  };
  for (const auto& [root, authority] : situation.ledger.authorities) {
    if (const auto due = sweepTime(situation.spec, authority)) {
      expect(situation, plan, *due, Deadline::Event::Retire);
      noteIfAwaited(*due);
    }
    if (authority.switchedAt && !authority.retired) {
      plan.retirements[root] = retirementTime(situation, root, authority);
      expect(situation, plan, plan.retirements[root], Deadline::Event::Retire);
      noteIfAwaited(plannedRetirement(situation.spec, authority));
    }
    expect(situation, plan, authority.notAfter, authority.retired ? Deadline::Event::Review : Deadline::Event::Expire);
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

} // namespace certkeeper::rotation
