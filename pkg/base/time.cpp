#include "base/time.hpp"

#include "base/text.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <ctime>

namespace certkeeper {
namespace {

struct Unit {
  std::string_view name;
  double milliseconds;
};

constexpr std::array<Unit, 9> units{{{"d", 864e5},
                                     {"h", 36e5},
                                     {"m", 6e4},
                                     {"s", 1e3},
                                     {"ms", 1},
                                     {"us", 1e-3},
                                     {"µs", 1e-3},
                                     {"μs", 1e-3},
                                     {"ns", 1e-6}}};
constexpr double longestDuration = 1000 * 365.25 * 864e5;
constexpr std::string_view decimalDigits = "0123456789";

std::string_view takeUntil(std::string_view& text, std::size_t end) {
  const auto taken = text.substr(0, end);
  text.remove_prefix(taken.size());
  return taken;
}

std::string formatUnits(Duration duration, std::size_t mostUnits) {
  if (duration == 0ms) {
    return "0s";
  }
  std::string text = duration < 0ms ? "-" : "";
  auto left = std::abs(duration.count());
  std::size_t used = 0;
  for (const auto& unit : units) {
    const auto size = static_cast<Duration::rep>(unit.milliseconds);
    if (size == 0 || used == mostUnits) {
      break;
    }
    used += used > 0 || left >= size ? 1 : 0;
    if (left >= size) {
      text += fmt::format("{}{}", left / size, unit.name);
      left %= size;
    }
  }
  return text;
}

bool readsWhole(std::string_view text, const char* format, std::tm& parts) {
  const std::string terminated(text);
  return strptime(terminated.c_str(), format, &parts) == terminated.c_str() + terminated.size();
}

} // namespace

Result<Duration> parseDuration(std::string_view text) {
  const auto malformed = [text] {
    return fail("{} is not a duration: write a number and a unit (d, h, m, s, ms), such as 90d or 1h30m", quote(text));
  };
  auto rest = trim(text);
  if (rest.starts_with('+')) {
    rest.remove_prefix(1);
  }
  if (rest == "0") {
    return 0ms;
  }
  if (rest.empty()) {
    return malformed();
  }
  double total = 0;
  while (!rest.empty()) {
    const std::string number(takeUntil(rest, rest.find_first_not_of("0123456789.")));
    const auto name = takeUntil(rest, rest.find_first_of("0123456789."));
    const auto* unit = std::ranges::find(units, name, &Unit::name);
    if (unit == units.end() || number.empty() || number == "." || std::ranges::count(number, '.') > 1) {
      return malformed();
    }
    total += std::strtod(number.c_str(), nullptr) * unit->milliseconds;
  }
  if (total > longestDuration) {
    return fail("{} is longer than 1,000 years", quote(text));
  }
  return Duration(std::llround(total));
}

std::string formatDuration(Duration duration) { return formatUnits(duration, units.size()); }

std::string formatRoughly(Duration duration) {
  return formatUnits(std::chrono::abs(duration) < 1s ? duration : std::chrono::round<std::chrono::seconds>(duration),
                     2);
}

std::string formatTime(WallTime time, TimePrecision precision) {
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(day);
  const std::chrono::hh_mm_ss clock(time - day);
  auto text = fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}", static_cast<int>(date.year()),
                          static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()), clock.hours().count(),
                          clock.minutes().count(), clock.seconds().count());
  if (precision != TimePrecision::Seconds) {
    text += fmt::format(".{:03}{}", clock.subseconds().count(), precision == TimePrecision::Microseconds ? "000" : "");
  }
  return text + 'Z';
}

std::optional<WallTime> parseTime(std::string_view text) {
  std::tm parts{};
  if (!readsWhole(takeUntil(text, std::string_view("2006-01-02T15:04:05").size()), "%Y-%m-%dT%H:%M:%S", parts)) {
    return std::nullopt;
  }
  WallTime time{std::chrono::seconds{timegm(&parts)}};
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    std::string fraction(takeUntil(text, text.find_first_not_of(decimalDigits)));
    fraction.resize(3, '0');
    time += Duration(parseUnsigned(fraction).value_or(0));
  }
  if (!readsWhole(text == "z" ? "Z" : text, "%z", parts)) {
    return std::nullopt;
  }
  time -= std::chrono::seconds(parts.tm_gmtoff);
  // An offset can lead out of the years that RFC 3339 can write in UTC.
  const std::chrono::year_month_day date(std::chrono::floor<std::chrono::days>(time));
  return date.year() >= 0y && date.year() <= 9999y ? std::optional(time) : std::nullopt;
}

} // namespace certkeeper
