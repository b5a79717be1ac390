#include "controllers/certmanager/cert_manager_leases.hpp"
#include "support/catch.hpp"

namespace certkeeper::controllers {

TEST_CASE("cert-manager's Lease is timed on our clock, whatever times it holds") {
  const WallTime now = std::chrono::sys_days(std::chrono::year(2030) / 1 / 1);
  const auto lease = [now](Duration renewedAgo, Duration writtenAgo) {
    return SeenLease{{.holder = "pod", .duration = 60s, .renewTime = formatTime(now - renewedAgo)}, now - writtenAgo};
  };
  CHECK(termOf(lease(50s, 50s), false, now) == 60s);
  CHECK(termOf(lease(-24h, 0s), false, now) == 60s);
  // The holder's clock may be behind, so we wait for long enough to see a renewal.
  CHECK(termOf(lease(24h, 0s), false, now) == 20s);
  CHECK(termOf(lease(10min, 10min), false, now) == 20s);
  CHECK(termOf(lease(24h, 24h), true, now) == 60s);
  CHECK(termOf(lease(24h, 24h), false, now) == 0s);
  CHECK(termOf({{.duration = 60s, .renewTime = formatTime(now)}}, true, now) == 0s);
}

} // namespace certkeeper::controllers
