#include "controllers/certificate/write_gate.hpp"

#include "support/catch.hpp"

namespace certkeeper::controllers {

using rotation::Reason;

TEST_CASE("the steps of a rotation are never paced") {
  WriteGate gate;
  const MonotonicTime now(1h);
  for (int version = 0; version < 20; ++version) {
    REQUIRE(gate.open("", now));
    const auto reason = version % 2 == 0 ? Reason::BundleChanged : Reason::SignerChanged;
    CHECK_FALSE(gate.wrote(std::to_string(version), std::to_string(version + 1), reason, now));
  }
}

TEST_CASE("a rival gets a few quick answers, then one a second, and one warning") {
  WriteGate gate;
  const MonotonicTime start(1h);
  int writes = 0;
  int warnings = 0;
  for (auto now = start; now < start + 60s; now += 10ms) {
    if (gate.open("theirs", now)) {
      ++writes;
      warnings += gate.wrote("theirs", "ours", Reason::TrustMissing, now) ? 1 : 0;
    }
  }
  CHECK(writes >= 60);
  CHECK(writes <= 66);
  CHECK(warnings == 1);
}

TEST_CASE("a refused write backs off up to a limit, until its object is mended") {
  WriteGate gate;
  const MonotonicTime now(1h);
  for (const Duration wait : {1s, 2s, 4s, 5s, 5s}) {
    gate.refused({"Immutable", "", true}, "1", 1s, 5s, now);
    CHECK((gate.opensAt("1") - now).count() == wait.count());
  }
  CHECK(gate.open("2", now));
}

} // namespace certkeeper::controllers
