#pragma once

#include "base/time.hpp"

#include <cstdint>
#include <vector>

/// When a Certificate is due, and the windows in which a due renewal may happen.
namespace certkeeper::certmanager {

/// A cron schedule of five fields, in UTC. Each member has a bit for each value that matches.
struct Cron {
  std::uint64_t minutes = 0;
  std::uint64_t hours = 0;
  std::uint64_t days = 0;
  std::uint64_t months = 0;
  std::uint64_t weekdays = 0;
  /// Both day fields are restricted, and then cron is content with either.
  bool eitherDay = false;

  /// The first matching minute in [from, until).
  [[nodiscard]] std::optional<WallTime> firstIn(WallTime from, WallTime until) const;
};

/// Reads lists, ranges, steps, the names of months and days, and shorthands such as `@daily`.
[[nodiscard]] Result<Cron> parseCron(std::string_view text);

struct RenewalWindow {
  Cron opens;
  Duration length{};
};

/// When a certificate that is due at `due` is renewed: as soon as a window is open, counting from `now` if one was
/// missed. The result is empty if no window opens before `notAfter`.
[[nodiscard]] std::optional<WallTime> windowedRenewal(const std::vector<RenewalWindow>& windows, WallTime due,
                                                      WallTime notAfter, WallTime now);

/// When a Certificate wants to be renewed.
struct Renewal {
  /// Zero if it is not set. If it is not shorter than the lifetime, `share` of that applies.
  Duration before{};
  double share = 1.0 / 3;
  bool disabled = false;
  std::vector<RenewalWindow> windows;

  /// The time before any window delays it.
  [[nodiscard]] WallTime dueAt(WallTime notBefore, WallTime notAfter) const;
  [[nodiscard]] std::optional<WallTime> windowedAt(WallTime notBefore, WallTime notAfter, WallTime now) const {
    return windowedRenewal(windows, dueAt(notBefore, notAfter), notAfter, now);
  }
};

} // namespace certkeeper::certmanager
