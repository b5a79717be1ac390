#pragma once

#include "base/result.hpp"

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace certkeeper {

using namespace std::chrono_literals;

/// Milliseconds, unlike nanoseconds, reach the year 9999 that some certificates name.
using Duration = std::chrono::milliseconds;
using WallTime = std::chrono::sys_time<Duration>;
using MonotonicTime = std::chrono::time_point<std::chrono::steady_clock, Duration>;

/// Reads a Go duration such as `1h30m` or `0.5s`, with `d` for days as well. At most 1,000 years; never negative.
[[nodiscard]] Result<Duration> parseDuration(std::string_view text);

/// The exact duration, in the form that `parseDuration` reads.
[[nodiscard]] std::string formatDuration(Duration duration);

/// Shows only the two largest units, as in `149d23h`.
[[nodiscard]] std::string formatRoughly(Duration duration);

enum class TimePrecision { Seconds, Milliseconds, Microseconds };

/// RFC 3339 in UTC. Kubernetes wants seconds for a Time and microseconds for a MicroTime.
[[nodiscard]] std::string formatTime(WallTime time, TimePrecision precision = TimePrecision::Seconds);

/// Reads RFC 3339, with any fraction and offset.
[[nodiscard]] std::optional<WallTime> parseTime(std::string_view text);

} // namespace certkeeper
