#include "api/certmanager/renewal.hpp"

#include "base/text.hpp"
#include "rotation/history.hpp"

#include <algorithm>
#include <array>

namespace certkeeper::certmanager {
namespace {

struct CronField {
  std::string_view title;
  std::int64_t least = 0;
  std::int64_t most = 0;
  /// The names of its values from `least` on, four characters apart.
  std::string_view names;
  std::uint64_t Cron::* bits = nullptr;
};

constexpr std::array cronFields{
    CronField{"minute", 0, 59, "", &Cron::minutes}, CronField{"hour", 0, 23, "", &Cron::hours},
    CronField{"day of the month", 1, 31, "", &Cron::days},
    CronField{"month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec", &Cron::months},
    CronField{"day of the week", 0, 6, "sun mon tue wed thu fri sat", &Cron::weekdays}};

constexpr std::array<std::pair<std::string_view, std::string_view>, 7> cronShorthands{{{"@yearly", "0 0 1 1 *"},
                                                                                       {"@annually", "0 0 1 1 *"},
                                                                                       {"@monthly", "0 0 1 * *"},
                                                                                       {"@weekly", "0 0 * * 0"},
                                                                                       {"@daily", "0 0 * * *"},
                                                                                       {"@midnight", "0 0 * * *"},
                                                                                       {"@hourly", "0 * * * *"}}};

/// Every schedule that matches at all does so within eight years, the longest gap between two leap days.
constexpr std::chrono::days longestCronGap(8 * 366);

bool isCronWildcard(std::string_view text) { return text == "*" || text == "?"; }

std::optional<std::int64_t> cronValue(const CronField& field, std::string_view text) {
  if (const auto at = field.names.find(text); text.size() == 3 && at != std::string_view::npos && at % 4 == 0) {
    return field.least + static_cast<std::int64_t>(at / 4);
  }
  const auto number = parseUnsigned(text);
  return number && *number >= field.least && *number <= field.most ? number : std::nullopt;
}

/// Reads `*`, `N` or `N-M`, each with an optional `/STEP`. Returns no bits if the text is none of them.
std::uint64_t cronRange(const CronField& field, std::string_view text) {
  const auto slash = text.find('/');
  const auto step = slash == std::string_view::npos ? 1 : parseUnsigned(text.substr(slash + 1)).value_or(0);
  const auto range = text.substr(0, slash);
  std::optional first = field.least;
  std::optional last = field.most;
  if (const auto dash = range.find('-'); dash != std::string_view::npos) {
    first = cronValue(field, range.substr(0, dash));
    last = cronValue(field, range.substr(dash + 1));
  } else if (!isCronWildcard(range)) {
    first = cronValue(field, range);
    last = slash == std::string_view::npos ? first : last;
  }
  std::uint64_t bits = 0;
  if (first && last && step > 0) {
    for (auto value = *first; value <= *last; value += step) {
      bits |= std::uint64_t{1} << static_cast<unsigned>(value);
    }
  }
  return bits;
}

bool hasBit(std::uint64_t bits, unsigned value) { return ((bits >> value) & 1U) != 0; }

bool matchesDay(const Cron& cron, std::chrono::sys_days day) {
  const std::chrono::year_month_day date(day);
  const bool ofMonth = hasBit(cron.days, static_cast<unsigned>(date.day()));
  const bool ofWeek = hasBit(cron.weekdays, std::chrono::weekday(day).c_encoding());
  return hasBit(cron.months, static_cast<unsigned>(date.month())) &&
         (cron.eitherDay ? ofMonth || ofWeek : ofMonth && ofWeek);
}

std::optional<WallTime> firstOpenTime(const std::vector<RenewalWindow>& windows, WallTime from, WallTime until) {
  std::optional<WallTime> first;
  for (const auto& window : windows) {
    if (const auto opens = window.opens.firstIn(from - window.length + 1ms, until)) {
      first = rotation::lesserOfThoseSet(first, std::optional(std::max(*opens, from)));
    }
  }
  return first;
}

} // namespace

std::optional<WallTime> Cron::firstIn(WallTime from, WallTime until) const {
  until = std::min(until, from + longestCronGap);
  for (auto day = std::chrono::floor<std::chrono::days>(from); day < until; day += std::chrono::days(1)) {
    if (!matchesDay(*this, day)) {
      continue;
    }
    for (unsigned minute = 0; minute < 24 * 60; ++minute) {
      const WallTime time = day + std::chrono::minutes(minute);
      if (time >= from && time < until && hasBit(hours, minute / 60) && hasBit(minutes, minute % 60)) {
        return time;
      }
    }
  }
  return std::nullopt;
}

Result<Cron> parseCron(std::string_view text) {
  auto spelt = lowerCase(trim(text));
  for (const auto& [shorthand, meaning] : cronShorthands) {
    if (spelt == shorthand) {
      spelt = meaning;
    }
  }
  const auto words = split(spelt, ' ');
  if (words.size() != cronFields.size()) {
    return fail("{} is not a cron schedule: give five fields, as in \"0 2 * * sat\"", quote(text));
  }
  Cron cron{.eitherDay = !isCronWildcard(words[2]) && !isCronWildcard(words[4])};
  auto word = words.begin();
  for (const auto& field : cronFields) {
    const auto ranges = split(*word, ',');
    if (ranges.empty() || std::ranges::any_of(ranges, [&](const auto& each) { return cronRange(field, each) == 0; })) {
      return fail("{} is not a valid {}: use {} to {}, a range, a list or *", quote(*word), field.title, field.least,
                  field.most);
    }
    for (const auto& range : ranges) {
      cron.*field.bits |= cronRange(field, range);
    }
    ++word;
  }
  return cron;
}

std::optional<WallTime> windowedRenewal(const std::vector<RenewalWindow>& windows, WallTime due, WallTime notAfter,
                                        WallTime now) {
  const auto planned = firstOpenTime(windows, due, notAfter);
  if (!planned || *planned >= now) {
    return planned;
  }
  const auto next = firstOpenTime(windows, now, notAfter);
  return next == now ? planned : next;
}

WallTime Renewal::dueAt(WallTime notBefore, WallTime notAfter) const {
  const auto lifetime = notAfter - notBefore;
  const auto window = before > 0ms && before < lifetime ? before : std::chrono::round<Duration>(lifetime * share);
  return std::chrono::floor<std::chrono::seconds>(notAfter - window);
}

} // namespace certkeeper::certmanager
