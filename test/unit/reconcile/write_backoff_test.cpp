#include "reconcile/write_backoff.hpp"

#include "support/catch.hpp"

namespace certkeeper::reconcile {

using rotation::Reason;

TEST_CASE("the steps of a rotation are never paced") {
  WriteBackoff backoff;
  const MonotonicTime now(1h);
  for (int version = 0; version < 20; ++version) {
    REQUIRE(backoff.open("", now));
    const auto reason = version % 2 == 0 ? Reason::BundleChanged : Reason::SignerChanged;
    CHECK_FALSE(backoff.wrote(std::to_string(version), std::to_string(version + 1), reason, now));
  }
}

TEST_CASE("a rival gets a few quick answers, then one a second, and one warning") {
  WriteBackoff backoff;
  const MonotonicTime start(1h);
  int writes = 0;
  int warnings = 0;
  for (auto now = start; now < start + 60s; now += 10ms) {
    if (backoff.open("theirs", now)) {
      ++writes;
      warnings += backoff.wrote("theirs", "ours", Reason::TrustMissing, now) ? 1 : 0;
    }
  }
  CHECK(writes >= 60);
  CHECK(writes <= 66);
  CHECK(warnings == 1);
}

TEST_CASE("a refused write backs off up to a limit, until its object is mended") {
  WriteBackoff backoff;
  const MonotonicTime now(1h);
  for (const Duration wait : {1s, 2s, 4s, 5s, 5s}) {
    backoff.refused({"Immutable", "", true}, "1", 1s, 5s, now);
    CHECK((backoff.opensAt("1") - now).count() == wait.count());
  }
  CHECK(backoff.open("2", now));
}

} // namespace certkeeper::reconcile
