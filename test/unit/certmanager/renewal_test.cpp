#include "api/certmanager/renewal.hpp"

#include "support/certificates.hpp"

namespace certkeeper::certmanager {

// The fixtures' epoch is Tuesday, 1 January 2030.
TEST_CASE("A cron schedule matches as in a crontab") {
  using pki::fixtures::epoch;
  const auto [text, first] = GENERATE(table<const char*, const char*>({
      {"* * * * *", "2030-01-01T00:01:00Z"},
      {"*/20 3,5 * * *", "2030-01-01T03:00:00Z"},
      {"10/25 0 * * ?", "2030-01-01T00:10:00Z"},
      {"30 2 * * SAT", "2030-01-05T02:30:00Z"},
      {"0 0 20 * wed-fri", "2030-01-02T00:00:00Z"},
      {"0 0 29 feb *", "2032-02-29T00:00:00Z"},
      {"@weekly", "2030-01-06T00:00:00Z"},
      {"0 0 30 2 *", "never"},
  }));
  const auto found = pki::fixtures::valueOf(parseCron(text)).firstIn(epoch + 1s, epoch + std::chrono::years(900));
  CHECK((found ? formatTime(*found) : "never") == first);
}

TEST_CASE("A malformed cron schedule is refused") {
  const auto* text = GENERATE("", "* * * *", "60 * * * *", "* * 0 * *", "5-1 * * * *", "*/0 * * * *", ", * * * *",
                              "* * * an *", "@every 1h");
  CHECK(parseCron(text).has_error());
}

TEST_CASE("A due renewal waits for an open window, and for the next if it missed one") {
  using pki::fixtures::epoch;
  const std::vector<RenewalWindow> nightly{{pki::fixtures::valueOf(parseCron("0 2 * * *")), 1h}};
  const auto end = epoch + 40h;
  CHECK(windowedRenewal(nightly, epoch, end, epoch) == epoch + 2h);
  CHECK(windowedRenewal(nightly, epoch + 150min, end, epoch) == epoch + 150min);
  CHECK(windowedRenewal(nightly, epoch, end, epoch + 179min) == epoch + 2h);
  CHECK(windowedRenewal(nightly, epoch, end, epoch + 3h) == epoch + 26h);
  CHECK_FALSE(windowedRenewal(nightly, epoch + 27h, end, epoch));
}

} // namespace certkeeper::certmanager
