#include "planner.hpp"

namespace certkeeper::model {
namespace {

void hideUnknownCas(rotation::Observed& seen) {
  const auto isUnknown = [&seen](const rotation::TrustedCa& ca) {
    return !seen.ca.bundle.contains(ca.id) && !seen.tls.bundle.contains(ca.id) &&
           seen.memory.history.find(ca.id) == nullptr;
  };
  for (auto& target : seen.targets) {
    std::erase_if(target.fields.front().cas, isUnknown);
  }
}

void replaceBoundedGates(rotation::Observed& seen, rotation::Gate gate) {
  for (auto& target : seen.targets) {
    target.gate = target.gate == rotation::Gate::Bounded ? gate : target.gate;
  }
}

template <class Change>
void changeReports(rotation::Observed& seen, Change change) {
  if (seen.members) {
    auto members = *seen.members;
    std::ranges::for_each(members, [&change](auto& entry) { change(entry.second); });
    seen.members = std::make_shared<rotation::Members>(std::move(members));
  }
}

void misleadMember(Disabled rule, rotation::CaFacts& ca) {
  if (rule == Disabled::Commit || rule == Disabled::PreviousKey) {
    for (auto& [root, record] : ca.history.records) {
      record.activeSince = record.addedAt;
    }
  }
  if (rule == Disabled::PreviousKey) {
    ca.previous.reset();
  } else if (rule == Disabled::OwnersRoots) {
    ca.bundle.clear();
  } else if (rule == Disabled::Notice) {
    ca.writable = false;
  }
}

} // namespace

void disable(Disabled rule, Certificate certificate, rotation::Policy& policy, rotation::Observed& seen) {
  switch (rule) {
  case Disabled::TrustFirst: policy.propagationDelay = 0s; break;
  case Disabled::RetireLast: policy.retireAfter = 0s; break;
  case Disabled::LeaveUnknownCas: hideUnknownCas(seen); break;
  case Disabled::OwnBundle: std::ranges::for_each(seen.arrivals, [](auto& entry) { entry.second.heldFor = 1h; }); break;
  case Disabled::BoundedWait: replaceBoundedGates(seen, rotation::Gate::None); break;
  case Disabled::Bound:
    replaceBoundedGates(seen, rotation::Gate::Required);
    changeReports(seen, [](rotation::Member& member) { member.foreign = false; });
    break;
  case Disabled::Reports: seen.members.reset(); break;
  case Disabled::RootsInUse: changeReports(seen, [](rotation::Member& member) { member.rootsInUse.clear(); }); break;
  default:
    if (certificate == Member) {
      misleadMember(rule, seen.ca);
    }
  }
}

} // namespace certkeeper::model
