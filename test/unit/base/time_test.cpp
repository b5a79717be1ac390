#include "base/time.hpp"

#include "support/catch.hpp"

#include <rapidcheck.h>

namespace certkeeper {

TEST_CASE("durations are read as Go reads them, with days") {
  const auto [text, expected] = GENERATE(table<std::string, Duration>({{"0", 0ms},
                                                                       {"500ms", 500ms},
                                                                       {"1h30m", 90min},
                                                                       {"1.5h", 90min},
                                                                       {".5s", 500ms},
                                                                       {"365d", 8760h},
                                                                       {" +2d12h\r\n", 60h},
                                                                       {"2000us", 2ms}}));
  CAPTURE(text);
  const auto parsed = parseDuration(text);
  REQUIRE(parsed.has_value());
  CHECK(*parsed == expected);
}

TEST_CASE("what is no duration is refused with an example") {
  const std::string text = GENERATE("", "soon", "10", "-1s", "1y", "1.2.3s", ".s", "1e3s", "1h 30m", "h");
  CAPTURE(text);
  const auto parsed = parseDuration(text);
  REQUIRE(parsed.has_error());
  CHECK_THAT(parsed.error().message, Mentions("90d"));
}

TEST_CASE("a duration that would overflow is refused") {
  CHECK(parseDuration(std::string(400, '9') + "d").has_error());
}

TEST_CASE("a rough duration has two units") {
  CHECK(formatRoughly(49h + 30min) == "2d1h");
  CHECK(formatRoughly(24h + 30min) == "1d");
  CHECK(formatRoughly(1900ms) == "2s");
  CHECK(formatRoughly(-90s) == "-1m30s");
}

TEST_CASE("times are RFC 3339") {
  const WallTime time(1767323045'678ms);
  CHECK(formatTime(time) == "2026-01-02T03:04:05Z");
  CHECK(formatTime(time, TimePrecision::Microseconds) == "2026-01-02T03:04:05.678000Z");
  CHECK(parseTime("2026-01-02T04:34:05.678901+01:30") == time);
  CHECK_FALSE(parseTime("2026-01-02T03:04:05"));
  CHECK(parseTime("2026-01-01T19:04:05.678-08:00") == time);
  CHECK(parseTime("2026-01-02T03:04:05.678z") == time);
  CHECK_FALSE(parseTime("2026-01-02T03:04:05Z and more"));
  CHECK_FALSE(parseTime("yesterday"));
  CHECK_FALSE(parseTime("0000-01-01T00:00:00+01:00"));
  CHECK_FALSE(parseTime("9999-12-31T23:59:59-01:00"));
  CHECK(formatTime(*parseTime("0001-01-01T00:00:00Z")) == "0001-01-01T00:00:00Z");
}

TEST_CASE("durations and times survive formatting") {
  CHECK(rc::check([] {
    const Duration duration(*rc::gen::inRange<std::int64_t>(0, 30'000'000'000'000));
    RC_ASSERT(parseDuration(formatDuration(duration))->count() == duration.count());
    RC_ASSERT(parseTime(formatTime(WallTime(duration), TimePrecision::Milliseconds)) == WallTime(duration));
  }));
}

} // namespace certkeeper
