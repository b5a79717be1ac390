#include "runtime/lease.hpp"

#include "encoding/json.hpp"

#include <algorithm>
#include <limits>

namespace certkeeper::runtime {
namespace {

/// The Lease's numbers have 32 bits.
constexpr std::int64_t largestLeaseNumber = std::numeric_limits<std::int32_t>::max();

std::int64_t leaseNumber(const Json& spec, std::string_view field) {
  return std::clamp<std::int64_t>(integerAt(spec, {field}).value_or(0), 0, largestLeaseNumber);
}

} // namespace

Result<> validate(const LeaseTiming& timing) {
  if (timing.retryPeriod <= 0ms) {
    return fail("--retry-period must be longer than 0s");
  }
  if (timing.renewDeadline * 5 <= timing.retryPeriod * 6) {
    return fail("--renew-deadline ({}) must be longer than 1.2 times --retry-period ({})",
                formatDuration(timing.renewDeadline), formatDuration(timing.retryPeriod));
  }
  if (timing.leaseDuration <= timing.renewDeadline) {
    return fail("--lease-duration ({}) must be longer than --renew-deadline ({})", formatDuration(timing.leaseDuration),
                formatDuration(timing.renewDeadline));
  }
  if (timing.leaseDuration > std::chrono::seconds(largestLeaseNumber)) {
    return fail("--lease-duration ({}) is more than a Lease can hold", formatDuration(timing.leaseDuration));
  }
  return {};
}

LeaseRecord LeaseRecord::fromSpec(const Json& spec) {
  return {.holder = stringAt(spec, {"holderIdentity"}),
          .duration = std::chrono::seconds(leaseNumber(spec, "leaseDurationSeconds")),
          .acquireTime = stringAt(spec, {"acquireTime"}),
          .renewTime = stringAt(spec, {"renewTime"}),
          .transitions = leaseNumber(spec, "leaseTransitions")};
}

Json LeaseRecord::toSpec() const {
  return {{"holderIdentity", holder},
          {"leaseDurationSeconds", duration.count()},
          {"acquireTime", acquireTime},
          {"renewTime", renewTime},
          {"leaseTransitions", transitions}};
}

void LeaseView::observe(LeaseRecord seen, std::string seenVersion, MonotonicTime now) {
  if (seen != record) {
    record = std::move(seen);
    changedAt = now;
  }
  resourceVersion = std::move(seenVersion);
  current = true;
}

void LeaseView::observeAbsence() {
  resourceVersion.clear();
  current = true;
}

bool LeaseView::heldByOther(std::string_view identity, MonotonicTime now) const {
  return !record.holder.empty() && record.holder != identity && now < changedAt + record.duration;
}

LeaseStep nextLeaseStep(const LeaseView& view, std::string_view identity, MonotonicTime now) {
  using enum LeaseStep::Action;
  if (now < view.notBefore) {
    return {Wait, view.notBefore - now};
  }
  if (!view.current) {
    return {Read};
  }
  if (view.heldByOther(identity, now)) {
    return {Wait, view.changedAt + view.record.duration - now};
  }
  return {view.resourceVersion.empty() ? Create : Update};
}

LeaseRecord claimLease(const LeaseRecord& last, const std::string& identity, Duration duration, WallTime now) {
  auto next = last;
  next.holder = identity;
  // Rounded up, so that others never count a shorter term than we do.
  next.duration = std::chrono::ceil<std::chrono::seconds>(duration);
  next.renewTime = formatTime(now, TimePrecision::Microseconds);
  if (last.holder != identity || last.acquireTime.empty()) {
    next.acquireTime = next.renewTime;
    next.transitions = last == LeaseRecord() ? 0 : std::min(last.transitions + 1, largestLeaseNumber);
  }
  return next;
}

LeaseRecord vacateLease(const LeaseRecord& last, WallTime now) {
  const auto time = formatTime(now, TimePrecision::Microseconds);
  return {.holder = "", .duration = 1s, .acquireTime = time, .renewTime = time, .transitions = last.transitions};
}

} // namespace certkeeper::runtime
