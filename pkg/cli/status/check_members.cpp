#include "cli/status/checks.hpp"
#include "cli/status/switch_wait.hpp"

#include <algorithm>

namespace certkeeper::status {
namespace {

/// A controller that restarts waits out the propagation delay a second time.
bool switchIsLate(const Inspection& inspection, WallTime since, Duration delay) {
  return inspection.readAt > since + 2 * delay + 10s;
}

void checkOwner(const Inspection& inspection, Checks& checks) {
  const auto& [ca, shared] = std::tie(inspection.observation.facts.ca, inspection.sharing.ca);
  const auto* record = ca.signer ? ca.history.find(ca.signer->root.id) : nullptr;
  if (record == nullptr ||
      !switchIsLate(inspection, record->addedAt, shared ? shared->delay : inspection.config.spec.propagationDelay)) {
    return;
  }
  // A holder that keeps the owner waiting has a notice of its own.
  if (const auto wait = switchWaitOf(inspection); wait.lacking.empty() && !wait.due) {
    checks.add(
        rotation::Notice::Severity::Warning, "OwnerBehind",
        fmt::format("{}, which owns the CA, created a new one at {} but has no leaf from it yet, and this certificate "
                    "must wait for that: see `certkeeper status -n {} {}`, and check that its controller is running",
                    inspection.caOwner(), formatTime(record->addedAt), inspection.config.spec.caNs(),
                    inspection.config.spec.caSecret));
  }
}

void checkFollowers(const Inspection& inspection, Checks& checks) {
  const auto& [shared, spec] = std::tie(*inspection.sharing.ca, inspection.config.spec);
  const auto* owner = shared.owner();
  if ((owner != nullptr && owner->state != Member::State::Switched) || shared.count(Member::State::Behind) == 0 ||
      !switchIsLate(inspection, shared.activeSince.value_or(shared.addedAt), shared.delay)) {
    return;
  }
  // It is the owner's concern, and a list need not repeat it for each member.
  const bool owns = owner != nullptr && owner->ns == spec.ns && owner->tlsSecret == spec.tlsSecret;
  checks.add(owns ? rotation::Notice::Severity::Warning : rotation::Notice::Severity::Info, "MemberBehind",
             fmt::format("the leaf of {} is still from an old CA: check that its controller is running and may write "
                         "its Secret and targets, or delete that Secret if nothing uses it",
                         firstFew(shared.namesOf(Member::State::Behind))));
}

} // namespace

void checkMembers(const Inspection& inspection, Checks& checks) {
  std::ranges::copy(inspection.sharing.notChecked, std::back_inserter(checks.skipped));
  if (inspection.awaitsOwner() && inspection.plan.switchPending) {
    checkOwner(inspection, checks);
  }
  if (inspection.sharing.ca) {
    checkFollowers(inspection, checks);
  }
}

} // namespace certkeeper::status
