#include "metrics/registry.hpp"

#include "support/catch.hpp"
#include "support/metrics.hpp"

#include <fmt/core.h>

#include <limits>

namespace certkeeper::metrics {
namespace {

constexpr Family calls{"calls_total", "Calls."};
constexpr Family level{"level", "Level."};

} // namespace

TEST_CASE("a series is found again by its labels") {
  Registry registry;
  registry.counter(calls, {{"code", "200"}, {"method", "GET"}}).increment();
  registry.counter(calls, {{"code", "404"}, {"method", "GET"}});
  registry.counter(calls, {{"code", "200"}, {"method", "GET"}}).increment();
  registry.gauge(level).set(0.5);
  CHECK(test::metricsText(registry) == R"(# HELP calls_total Calls.
# TYPE calls_total counter
calls_total{code="200",method="GET"} 2
calls_total{code="404",method="GET"} 0
# HELP level Level.
# TYPE level gauge
level 0.5
)");
}

TEST_CASE("buckets are cumulative and include their bound") {
  Registry registry;
  auto& histogram = registry.histogram({"wait", "Wait."}, {{"name", "q"}}, {0.5, 1});
  for (const double value : {0.5, 0.75, 7.0}) {
    histogram.observe(value);
  }
  CHECK(test::metricsText(registry) == R"(# HELP wait Wait.
# TYPE wait histogram
wait_bucket{name="q",le="0.5"} 1
wait_bucket{name="q",le="1"} 2
wait_bucket{name="q",le="+Inf"} 3
wait_sum{name="q"} 8.25
wait_count{name="q"} 3
)");
}

TEST_CASE("collected samples are grouped by family, and go with their collector") {
  Registry registry;
  auto registration = registry.collect([](Scrape& scrape) {
    for (const auto* name : {"a", "b"}) {
      scrape.gauge(level, {{"name", name}}, 1);
      scrape.counter(calls, {{"name", name}}, 2);
    }
  });
  CHECK_THAT(test::metricsText(registry),
             Mentions("counter\ncalls_total{name=\"a\"} 2\ncalls_total{name=\"b\"} 2\n# HELP level"));
  registration.reset();
  CHECK(test::metricsText(registry).empty());
}

TEST_CASE("a long scrape is read in parts, which add up to its size") {
  Registry registry;
  std::string expected = "# HELP level Level.\n# TYPE level gauge\n";
  for (int number = 10'000; number < 20'000; ++number) {
    registry.gauge(level, {{"name", std::to_string(number)}}).set(number);
    expected += fmt::format("level{{name=\"{0}\"}} {0}\n", number);
  }
  CHECK(registry.scrape().size() == expected.size());
  CHECK(registry.scrape().read().size() < expected.size() / 4);
  CHECK(test::metricsText(registry) == expected);
}

TEST_CASE("outside text cannot break the format") {
  Registry registry;
  registry.gauge({"odd", "a\\b\n\"c\""}, {{"text", "\"\\\xff"}});
  CHECK(test::metricsText(registry) == R"(# HELP odd a\\b\n"c"
# TYPE odd gauge
odd{text="\"\\\\xff"} 0
)");
}

TEST_CASE("numbers keep every digit") {
  using Limits = std::numeric_limits<double>;
  const auto [value, text] = GENERATE(table<double, std::string>(
      {{1893456001, "1893456001"}, {-Limits::infinity(), "-Inf"}, {Limits::quiet_NaN(), "NaN"}, {1e-8, "1e-08"}}));
  Registry registry;
  registry.gauge(level).set(value);
  CHECK_THAT(test::metricsText(registry), Mentions("\nlevel " + text + "\n"));
}

} // namespace certkeeper::metrics
