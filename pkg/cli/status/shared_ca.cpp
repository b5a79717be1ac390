#include "cli/status/shared_ca.hpp"

#include "base/text.hpp"
#include "cli/status/inspection.hpp"

#include <algorithm>

namespace certkeeper::status {
namespace {

/// A running controller gives a holder a new root in less than this.
constexpr Duration publishingTime = 10s;

void findNewestRoot(const std::vector<Inspection>& inspected, SharedCa& shared) {
  for (const auto& each : inspected) {
    const auto& ca = each.observation.facts.ca;
    shared.delay = std::max(shared.delay, each.config.spec.propagationDelay);
    if (each.config.spec.caKey() != shared.secret || !ca.signer) {
      continue;
    }
    // The CA Secret of a user has no history, so the first member that saw the root tells its age.
    const auto* owners = ca.history.find(ca.signer->root.id);
    const auto* record = owners != nullptr ? owners : each.plan.memory.history.find(ca.signer->root.id);
    const auto addedAt = record == nullptr ? each.time : record->addedAt;
    shared.addedAt = shared.root.empty() ? addedAt : std::min(shared.addedAt, addedAt);
    shared.activeSince = owners == nullptr ? std::nullopt : owners->activeSince;
    shared.root = ca.signer->root.id;
  }
}

Member::State leafStateOf(const Inspection& inspection, const rotation::Fingerprint& root) {
  using enum Member::State;
  const auto& facts = inspection.observation.facts;
  if (inspection.secretUnknown()) {
    return Unknown;
  }
  if (!inspection.plan.usable) {
    return NoLeaf;
  }
  if (root.empty() || !facts.ca.signer) {
    return Unknown;
  }
  return facts.tls.leaf->root.id == root && facts.tls.leaf->signer == facts.ca.signer->id ? Switched : Behind;
}

std::vector<Holder> targetHolders(const Inspection& inspection, const rotation::Fingerprint& root) {
  const auto& present = inspection.observation.facts.targets;
  std::vector<Holder> holders;
  for (const auto& name : inspection.config.spec.targets) {
    const auto found = std::ranges::find(present, name.text(), &rotation::Target::name);
    holders.push_back(found == present.end()
                          ? Holder{name.text(), Holder::State::Absent}
                          : targetHolder(inspection, static_cast<std::size_t>(found - present.begin()), root));
  }
  return holders;
}

/// Only a controller knows that its writes are refused. We can tell only that a holder has gone without for too long.
std::string holdoutOf(const Member& member, const SharedCa& shared, WallTime now) {
  const auto lacks = [](const Holder& holder) {
    return holder.state == Holder::State::LacksRoot && holder.gate == rotation::Gate::Required;
  };
  if (member.state != Member::State::Behind || now < shared.addedAt + publishingTime) {
    return {};
  }
  const auto target = std::ranges::find_if(member.targets, lacks);
  if (target != member.targets.end()) {
    return target->name;
  }
  return lacks(member.bundle) ? member.bundle.name : "";
}

Member memberOf(const Inspection& inspection, const SharedCa& shared) {
  const auto& [config, plan] = std::tie(inspection.config, inspection.plan);
  const auto& spec = config.spec;
  const bool ownsItsCa = inspection.observation.facts.ca.owner == rotation::Owner::Us || spec.selfSigned;
  Member member{.ns = spec.ns,
                .tlsSecret = spec.tlsSecret,
                .declarer = config.declarer(),
                .resource = config.resource,
                .owner = ownsItsCa && spec.caKey() == shared.secret,
                .state = leafStateOf(inspection, shared.root),
                .problem = config.unreadable,
                .bundle = bundleHolder(inspection, shared.root),
                .targets = targetHolders(inspection, shared.root),
                .record = plan.member};
  for (const auto& [root, time] : plan.retirements) {
    member.retiresAt = std::max(member.retiresAt, std::optional(time));
  }
  if (member.record) {
    member.record->joinedAt = MonotonicTime::min();
    member.record->holdout = holdoutOf(member, shared, inspection.readAt);
  }
  return member;
}

void groupPeers(SharedCa& shared) {
  std::map<Declarer, rotation::Members> peers;
  for (const auto& member : shared.members) {
    if (member.record && member.declarer != Declarer::Flags) {
      peers[member.declarer].emplace(member.key(), *member.record);
    }
  }
  for (auto& [declarer, members] : peers) {
    shared.peers[declarer] = std::make_shared<const rotation::Members>(std::move(members));
  }
}

} // namespace

std::string Member::text() const {
  if (declarer == Declarer::Flags) {
    return "secret " + key();
  }
  return fmt::format("{} {}/{}", declarer == Declarer::Certificate ? "certificate" : "servingcertificate", ns,
                     resource);
}

const Member* SharedCa::owner() const {
  const auto found = std::ranges::find_if(members, &Member::owner);
  return found == members.end() ? nullptr : &*found;
}

std::size_t SharedCa::count(Member::State state) const {
  return static_cast<std::size_t>(std::ranges::count(members, state, &Member::state));
}

std::vector<std::string> SharedCa::namesOf(Member::State state) const {
  std::vector<std::string> names;
  for (const auto& member : members) {
    if (member.state == state) {
      names.push_back(member.text());
    }
  }
  return names;
}

std::vector<std::string> SharedCa::holders(const std::function<bool(const Member&, const Holder&)>& matches) const {
  std::set<std::string> names;
  for (const auto& member : members) {
    if (matches(member, member.bundle)) {
      names.insert(member.bundle.name);
    }
    for (const auto& target : member.targets) {
      if (matches(member, target)) {
        names.insert(target.name);
      }
    }
  }
  return {names.begin(), names.end()};
}

std::vector<std::string> SharedCa::lackingRoot() const {
  return holders(
      [](const Member& /*member*/, const Holder& holder) { return holder.state == Holder::State::LacksRoot; });
}

Holder bundleHolder(const Inspection& inspection, const rotation::Fingerprint& root) {
  using enum Holder::State;
  const auto& [spec, tls] = std::tie(inspection.config.spec, inspection.observation.facts.tls);
  Holder holder{.name = fmt::format("secret {}/{}", spec.ns, spec.tlsSecret), .roots = tls.bundle};
  if (tls.owner == rotation::Owner::Us && !root.empty()) {
    holder.state = tls.bundle.contains(root) ? HasRoot : LacksRoot;
  } else if (tls.owner == rotation::Owner::Nobody || tls.owner == rotation::Owner::Blank) {
    holder.state = Absent;
  }
  return holder;
}

Holder targetHolder(const Inspection& inspection, std::size_t index, const rotation::Fingerprint& root) {
  const auto& target = inspection.observation.facts.targets[index];
  Holder holder{.name = target.name, .gate = target.gate};
  bool hasRoot = !target.fields.empty();
  for (const auto& field : target.fields) {
    hasRoot &= std::ranges::count(field.cas, root, &rotation::TrustedCa::id) > 0;
    for (const auto& ca : field.cas) {
      holder.roots.insert(ca.id);
    }
  }
  if (!inspection.targetUnreadable(index) && !root.empty()) {
    holder.state = hasRoot ? Holder::State::HasRoot : Holder::State::LacksRoot;
  }
  return holder;
}

SharedCa describeSharedCa(std::string secret, const std::vector<Inspection>& inspected, std::vector<Member> others) {
  SharedCa shared{.secret = std::move(secret), .members = std::move(others)};
  findNewestRoot(inspected, shared);
  for (const auto& each : inspected) {
    shared.members.push_back(memberOf(each, shared));
  }
  std::ranges::sort(shared.members, [](const Member& left, const Member& right) {
    return std::tie(right.owner, left.ns, left.tlsSecret) < std::tie(left.owner, right.ns, right.tlsSecret);
  });
  groupPeers(shared);
  return shared;
}

std::string firstFew(std::vector<std::string> names) {
  constexpr std::size_t shown = 3;
  const auto count = names.size();
  if (count <= shown + 1) {
    return join(names);
  }
  names.resize(shown);
  return fmt::format("{} and {} more", join(names), count - shown);
}

} // namespace certkeeper::status
