#include "cli/status/switch_wait.hpp"

#include <algorithm>

namespace certkeeper::status {
namespace {

using rotation::Gate;

void addOwnHolders(const Inspection& inspection, SwitchWait& wait) {
  const auto& facts = inspection.observation.facts;
  const auto& root = facts.ca.signer->root.id;
  for (std::size_t index = 0; index < facts.targets.size(); ++index) {
    const auto holder = targetHolder(inspection, index, root);
    if (holder.state == Holder::State::LacksRoot &&
        (holder.gate == Gate::Required || (holder.gate == Gate::Bounded && !wait.due))) {
      wait.lacking.push_back(holder.name);
    } else if (holder.state == Holder::State::Unknown && holder.gate == Gate::Required) {
      wait.unreadable.push_back(holder.name);
    }
  }
  if (const auto own = bundleHolder(inspection, root); own.state == Holder::State::LacksRoot && !wait.due) {
    wait.lacking.push_back(own.name);
  }
}

/// A certificate waits for those of its own operator, and for the CA's owner, which waits for those of its operator.
void addOthersHolders(const Inspection& inspection, SwitchWait& wait) {
  const auto& [shared, spec] = std::tie(*inspection.sharing.ca, inspection.config.spec);
  const auto* owner = inspection.awaitsOwner() ? shared.owner() : nullptr;
  const auto isAwaited = [&](const Member& member) {
    const bool isPeer =
        member.declarer == inspection.config.declarer() || (owner != nullptr && member.declarer == owner->declarer);
    const bool isSelf = member.ns == spec.ns && member.tlsSecret == spec.tlsSecret;
    const bool isToSwitch = member.state == Member::State::Behind || member.state == Member::State::Unknown ||
                            (member.state == Member::State::NoLeaf && member.record);
    return !isSelf && isToSwitch && (&member == owner || (isPeer && member.declarer != Declarer::Flags));
  };
  const auto add = [&](Holder::State state, std::vector<std::string>& names) {
    auto others = shared.holders([&](const Member& member, const Holder& holder) {
      return holder.state == state && holder.gate != Gate::None && isAwaited(member);
    });
    std::erase_if(others, [&names](const std::string& name) { return std::ranges::count(names, name) > 0; });
    std::ranges::move(others, std::back_inserter(names));
  };
  add(Holder::State::LacksRoot, wait.lacking);
  add(Holder::State::Unknown, wait.unreadable);
}

} // namespace

SwitchWait switchWaitOf(const Inspection& inspection) {
  const auto& [facts, plan] = std::tie(inspection.observation.facts, inspection.plan);
  const auto* write = plan.step ? std::get_if<rotation::WriteTls>(&*plan.step) : nullptr;
  SwitchWait wait{.due = write != nullptr && write->leaf && write->leaf->signer.id == facts.ca.signer->id};
  addOwnHolders(inspection, wait);
  if (inspection.sharing.ca && !wait.due) {
    addOthersHolders(inspection, wait);
  }
  return wait;
}

} // namespace certkeeper::status
