#pragma once

#include "base/result.hpp"
#include "base/time.hpp"

#include <nlohmann/json_fwd.hpp>

#include <cstdint>
#include <string>
#include <string_view>

/// The rules of leader election, without I/O or a clock.
namespace certkeeper::runtime {

struct LeaseTiming {
  Duration leaseDuration = 15s;
  Duration renewDeadline = 10s;
  Duration retryPeriod = 2s;
};

/// The error names the flags at fault.
[[nodiscard]] Result<> validate(const LeaseTiming& timing);

/// The `spec` of a Lease. Its times come from another machine, so they are never compared with our clock.
struct LeaseRecord {
  [[nodiscard]] static LeaseRecord fromSpec(const nlohmann::json& spec);
  [[nodiscard]] nlohmann::json toSpec() const;

  bool operator==(const LeaseRecord&) const = default;

  std::string holder;
  std::chrono::seconds duration{};
  std::string acquireTime;
  std::string renewTime;
  std::int64_t transitions = 0;
};

/// What one candidate knows of the Lease.
struct LeaseView {
  void observe(LeaseRecord seen, std::string seenVersion, MonotonicTime now);
  /// The record is kept: deleting a Lease does not end its holder's term.
  void observeAbsence();

  [[nodiscard]] bool heldByOther(std::string_view identity, MonotonicTime now) const;

  /// False at first, and after a write has shown the view to be out of date.
  bool current = false;
  LeaseRecord record;
  /// Empty if there is no Lease.
  std::string resourceVersion;
  MonotonicTime changedAt;
  /// The earliest time for the next call.
  MonotonicTime notBefore;
};

struct LeaseStep {
  enum class Action { Wait, Read, Create, Update };

  Action action = Action::Wait;
  Duration wait{};
};

[[nodiscard]] LeaseStep nextLeaseStep(const LeaseView& view, std::string_view identity, MonotonicTime now);

/// The record that takes the Lease, or renews it if it is ours.
[[nodiscard]] LeaseRecord claimLease(const LeaseRecord& last, const std::string& identity, Duration duration,
                                     WallTime now);
/// The record that lets the next candidate in at once.
[[nodiscard]] LeaseRecord vacateLease(const LeaseRecord& last, WallTime now);

} // namespace certkeeper::runtime
