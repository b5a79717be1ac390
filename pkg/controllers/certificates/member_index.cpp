#include "controllers/certificates/member_index.hpp"

#include <algorithm>

namespace certkeeper::controllers {
namespace {

/// Waiting members are normally woken when the last member has finished a step of the rotation. That may never happen,
/// because it may be waiting too or new members may keep joining. So they are woken after this long at the latest,
/// which is about the time that all members need for one step.
constexpr Duration leastPatience = 500ms;
constexpr Duration patiencePerMember = 10ms;

bool inOtherNamespace(std::string_view ca, std::string_view certificate) {
  return ca.substr(0, ca.find('/')) != certificate.substr(0, certificate.find('/'));
}

/// Whether other members have yet to take the step that `changed` has just taken: injecting a new root, or signing with
/// it. Usually only the last member to take a step ends a wait, and waking all members for each one would slow them
/// down.
bool isInWave(const rotation::Member& changed, const rotation::Members& members) {
  const auto& root = changed.nextRoot.empty() ? changed.leafRoot : changed.nextRoot;
  const auto isBehind = [&](const auto& entry) {
    const auto& other = entry.second;
    if (!other.holdout.empty() || other.leafRoot == root) {
      return false;
    }
    // A member with a longer propagation delay starts to use the root later, and reports when it does.
    return changed.nextRoot.empty() ? !other.foreign && other.nextRoot == root
                                    : other.nextRoot != root || (!other.trustedSince && !other.foreign);
  };
  return changed.holdout.empty() && std::any_of(members.rbegin(), members.rend(), isBehind);
}

} // namespace

void MemberIndex::join(const std::string& ca, const std::string& certificate) {
  const auto found = groups_.find(ca);
  if (found == groups_.end() ? alone_.try_emplace(ca, certificate).first->second == certificate
                             : found->second.joined.contains(certificate)) {
    return;
  }
  auto& group = groups_[ca];
  const auto add = [&](const std::string& name, MonotonicTime joinedAt) {
    group.joined.emplace(name, Times{joinedAt});
    group.members->emplace(name, rotation::Member{.foreign = inOtherNamespace(ca, name), .joinedAt = joinedAt});
  };
  add(certificate, loop_.monotonic());
  if (const auto first = alone_.extract(ca)) {
    add(first.mapped().str(), MonotonicTime::min());
    wake_(first.mapped().str());
  }
}

void MemberIndex::leave(const std::string& ca, const std::string& certificate) {
  if (const auto single = alone_.find(ca); single != alone_.end() && single->second == certificate) {
    alone_.erase(single);
  }
  const auto found = groups_.find(ca);
  if (found == groups_.end()) {
    return;
  }
  store(ca, certificate, std::nullopt);
  found->second.joined.erase(certificate);
  found->second.waiting.erase(certificate);
  if (found->second.joined.empty()) {
    groups_.erase(found);
  }
}

std::shared_ptr<const rotation::Members> MemberIndex::membersOf(const std::string& ca) const {
  const auto found = groups_.find(ca);
  return found == groups_.end() ? nullptr : found->second.members;
}

void MemberIndex::report(const std::string& ca, const std::string& certificate, const rotation::Plan& plan) {
  const auto found = groups_.find(ca);
  if (found == groups_.end()) {
    return;
  }
  if (plan.awaitsMembers) {
    found->second.waiting.insert(certificate);
  } else {
    found->second.waiting.erase(certificate);
  }
  store(ca, certificate, plan.member);
}

void MemberIndex::reportStuck(const std::string& ca, const std::string& certificate, const std::string& holder) {
  const auto members = membersOf(ca);
  if (!members || holder.empty()) {
    store(ca, certificate, std::nullopt);
    return;
  }
  // Its Secret keeps the leaf that it last reported.
  const auto known = members->find(certificate);
  rotation::Member stuck{.reported = true, .holdout = holder};
  if (known != members->end()) {
    std::tie(stuck.leafRoot, stuck.rootsInUse) = std::tie(known->second.leafRoot, known->second.rootsInUse);
  }
  store(ca, certificate, std::move(stuck));
}

void MemberIndex::store(const std::string& ca, const std::string& certificate, std::optional<rotation::Member> member) {
  const auto found = groups_.find(ca);
  if (found == groups_.end() || !found->second.joined.contains(certificate)) {
    return;
  }
  auto& group = found->second;
  if (!member) {
    if (group.members->erase(certificate) > 0) {
      wakeWaiting(group, certificate);
    }
    return;
  }
  // The planner's `foreign` describes the Secret that signs. Here it must describe the CA at the top of the chain.
  member->underOwnIntermediate = inOtherNamespace(ca, certificate) && !member->foreign;
  member->foreign = inOtherNamespace(ca, certificate);
  auto& times = group.joined.at(certificate);
  if (!member->nextRoot.empty() && member->nextRoot != times.nextRoot) {
    times = {times.joinedAt, member->nextRoot, member->sawNextRootAt};
  }
  member->joinedAt = times.joinedAt;
  member->sawNextRootAt = times.sawNextRootAt;
  auto& stored = (*group.members)[certificate];
  if (stored == *member) {
    return;
  }
  stored = std::move(*member);
  if (group.waiting.empty()) {
    return;
  }
  if (isInWave(stored, *group.members)) {
    wakeWaitingLater(group);
  } else {
    wakeWaiting(group, certificate);
  }
}

void MemberIndex::wakeWaitingLater(Group& group) {
  if (!group.lateWake) {
    const auto patience = leastPatience + patiencePerMember * std::ssize(group.joined);
    group.lateWake = loop_.after(patience, [this, &group] {
      wakeWaiting(group, {});
      group.lateWake.reset();
    });
  }
}

void MemberIndex::wakeWaiting(Group& group, const std::string& except) const {
  // A member that is still waiting registers again with its next plan.
  std::erase_if(group.waiting, [&](const Interned& certificate) {
    if (certificate != except) {
      wake_(certificate.str());
    }
    return certificate != except;
  });
}

} // namespace certkeeper::controllers
