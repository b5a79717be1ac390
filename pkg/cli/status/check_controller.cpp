#include "cli/status/checks.hpp"
#include "pki/issue.hpp"

#include <algorithm>

namespace certkeeper::status {
namespace {

using rotation::Reason;

/// How late work may be that cannot wait for a CronJob's next run.
constexpr Duration urgentGrace = 10s;
/// How late any work may be if the controller is known to run all the time.
constexpr Duration daemonGrace = 1min;

std::string ago(const Inspection& inspection, WallTime time) {
  return formatRoughly(std::chrono::floor<std::chrono::seconds>(inspection.readAt - time)) + " ago";
}

WallTime renewedAt(const runtime::LeaseRecord& record) { return parseTime(record.renewTime).value_or(WallTime()); }

/// A controller that stopped using an election leaves its Lease behind, and goes on issuing leaves.
bool isLeftOver(const Inspection& inspection, const Lease& lease) {
  const auto& chain = inspection.observation.leaf.chain;
  return !inspection.leaseQuery.expected && lease.record && !chain.empty() &&
         inspection.observation.facts.tls.owner == rotation::Owner::Us &&
         chain.front().notBefore() + pki::backdate > renewedAt(*lease.record) + daemonGrace;
}

/// A standby takes over after one lease duration. After a release, a new Pod may have to start first.
bool hasLapsed(const Inspection& inspection, const Lease& lease) {
  if (!lease.record) {
    return true;
  }
  const auto& record = *lease.record;
  const Duration allowed = record.holder.empty() ? 4 * inspection.leaseQuery.duration : 2 * record.duration;
  return inspection.readAt > renewedAt(record) + allowed;
}

std::string describeLapse(const Inspection& inspection, const Lease& lease) {
  if (!lease.record) {
    return lease.ref.text() + " does not exist: check that the controller is running, with the same --leader-elect, "
                              "--lease-name and --lease-namespace";
  }
  return fmt::format("{} was {} {}, and no controller has taken it since: start the controller. If it no longer uses "
                     "this Lease, run `kubectl delete lease -n {} {}`",
                     lease.ref.text(), lease.record->holder.empty() ? "released" : "last renewed",
                     ago(inspection, renewedAt(*lease.record)), lease.ref.ns, lease.ref.name);
}

/// Returns whether the controller uses a Lease, which only one that runs all the time does.
bool checkLease(const Inspection& inspection, Checks& checks) {
  auto leases = inspection.leases;
  std::erase_if(leases, [&inspection](const Lease& lease) { return isLeftOver(inspection, lease); });
  const auto lapsed = std::ranges::count_if(leases, [&](const Lease& lease) { return hasLapsed(inspection, lease); });
  if (leases.empty()) {
    checks.skipped.emplace_back("whether the controller is running (found no leader election Lease for it)");
  } else if (lapsed == std::ssize(leases)) {
    checks.add(rotation::Notice::Severity::Warning, "LeaseLapsed", describeLapse(inspection, leases.front()));
  } else if (lapsed > 0) {
    checks.skipped.emplace_back(
        "which of several operators manages this certificate (give --lease-namespace and --lease-name)");
  }
  return !leases.empty();
}

struct DueWork {
  const char* what;
  WallTime dueAt;
  Duration grace;
};

void addRetirements(const Inspection& inspection, Duration usualGrace, std::vector<DueWork>& work) {
  const auto& [spec, facts] = std::tie(inspection.config.spec, inspection.observation.facts);
  for (const auto& [root, record] : inspection.plan.memory.history.records) {
    const auto* stored = facts.tls.history.find(root);
    if (!record.retired || !record.switchedAt || stored == nullptr || stored->retired) {
      continue;
    }
    if (record.retireBy) {
      work.push_back({"the old CA should have been removed from the CA bundles", *record.retireBy, urgentGrace});
    }
    const auto lastLeafEnd = std::max(*record.switchedAt + record.longestLeaf, record.leavesUntil.value_or(WallTime()));
    work.push_back({"the old CA should have been removed from the CA bundles",
                    spec.retireAfter ? *record.switchedAt + *spec.retireAfter : lastLeafEnd,
                    std::min(usualGrace, std::max(urgentGrace, spec.retireAfter.value_or(usualGrace)))});
  }
}

/// Lists the work that the plan's next step may stand for. Work without a due time of its own counts from the last
/// change to the objects.
std::vector<DueWork> dueWork(const Inspection& inspection, bool daemon) {
  const auto& [spec, plan] = std::tie(inspection.config.spec, inspection.plan);
  // Any controller without a Lease may be a CronJob, which gets a quarter of the renewal window for its next run.
  const auto graceIn = [daemon](Duration window) { return daemon ? std::min(window / 4, daemonGrace) : window / 4; };
  const auto reason = std::visit([](const auto& write) { return write.reason; }, *plan.step);
  const auto* caWrite = std::get_if<rotation::WriteCa>(&*plan.step);
  const bool replacesCa = caWrite != nullptr && caWrite->signer == rotation::WriteCa::SignerFrom::New;
  const bool ownCa = plan.ca && !plan.ca->external;
  std::vector<DueWork> work;
  if (ownCa && replacesCa && spec.renews) {
    work.push_back({"the CA was due for renewal", plan.ca->renewAt, graceIn(spec.caRenewBefore)});
  }
  if (plan.leaf && !plan.leaf->external && spec.renews && (replacesCa || reason == Reason::Due)) {
    work.push_back({"the leaf was due for renewal", plan.leaf->renewAt, graceIn(spec.renewBefore)});
  }
  addRetirements(inspection, graceIn(spec.renewBefore), work);
  // A target that we cannot read may have changed at any time.
  const auto unreadable = [](const auto& target) { return !target.second.unreadable.empty(); };
  if (inspection.changedAt == WallTime() || std::ranges::any_of(inspection.view.targets, unreadable)) {
    return work;
  }
  if (!plan.sound || (replacesCa && reason != Reason::Due && reason != Reason::Requested)) {
    work.push_back({"a Secret or target needs repair, and the last change was", inspection.changedAt, urgentGrace});
  } else if (plan.switchPending && (ownCa || daemon)) {
    // `ensure` waits for the switch too. A controller that restarts waits out the propagation delay a second time.
    work.push_back({"the leaf is not from the new CA yet, and the last change was", inspection.changedAt,
                    2 * spec.propagationDelay + urgentGrace});
  } else if (daemon && (reason == Reason::Requested || reason == Reason::TrustMissing ||
                        reason == Reason::MissingName || reason == Reason::SignerChanged)) {
    work.push_back({"a Secret or target needs an update, and the last change was", inspection.changedAt, daemonGrace});
  }
  return work;
}

} // namespace

void checkController(const Inspection& inspection, Checks& checks) {
  const bool daemon = checkLease(inspection, checks) || !inspection.config.resource.empty();
  if (!inspection.plan.step || inspection.secretUnknown()) {
    return;
  }
  for (const auto& [what, dueAt, grace] : dueWork(inspection, daemon)) {
    if (inspection.readAt > dueAt + grace) {
      checks.add(
          rotation::Notice::Severity::Warning, "Overdue",
          fmt::format("{} {}: check that the {} is running, and look in its log for writes that the API server refused",
                      what, ago(inspection, dueAt), inspection.config.resource.empty() ? "controller" : "operator"));
      return;
    }
  }
}

} // namespace certkeeper::status
