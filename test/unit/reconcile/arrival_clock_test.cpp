#include "reconcile/arrival_clock.hpp"

#include "support/facts.hpp"

using namespace certkeeper;

TEST_CASE_METHOD(rotation::fixtures::Facts, "a new root is timed from its first sight, and in the TLS Secret") {
  reconcile::ArrivalClock clock;
  const auto seenAt = [&](Duration time, const std::string& uid = "first") {
    const auto arrival = clock.see(observed(), uid, MonotonicTime(time)).at("next");
    return std::pair(arrival.seenFor, arrival.heldFor);
  };
  using Times = std::pair<Duration, Duration>;
  CHECK(clock.see(observed(), "first", MonotonicTime()).empty());
  beginRotation(1h);
  seen.tls.bundle.erase("next");
  CHECK(seenAt(10s) == Times(0s, 0s));
  seen.tls.bundle.insert("next");
  CHECK(seenAt(12s) == Times(2s, 0s));
  CHECK(seenAt(15s) == Times(5s, 3s));
  SECTION("a re-created Secret starts its time again") { CHECK(seenAt(16s, "second") == Times(6s, 0s)); }
  SECTION("so does one that lost the root") {
    seen.tls.bundle.erase("next");
    CHECK(seenAt(16s) == Times(6s, 0s));
    seen.tls.bundle.insert("next");
    CHECK(seenAt(17s) == Times(7s, 0s));
  }
  SECTION("after the switch nothing is remembered") {
    finishRotation(0s);
    CHECK(clock.see(observed(), "first", MonotonicTime(20s)).empty());
  }
}

TEST_CASE("the wait for bounded targets begins when each has had a first attempt, and none can restart it") {
  const rotation::BundleField withRoot{.cas = {{.id = "new", .heldFor = 0ms}}};
  rotation::Observed facts;
  facts.ca.signer = {.root = {.id = "new"}};
  for (const auto* name : {"written", "refused", "opted in"}) {
    facts.targets.push_back({.name = name, .fields = {{}}, .gate = rotation::Gate::Bounded});
  }
  facts.targets[2].gate = rotation::Gate::None;
  reconcile::ArrivalClock clock;
  const auto seenForAt = [&](Duration time) { return clock.see(facts, "", MonotonicTime() + time).at("new").seenFor; };

  CHECK(seenForAt(0s) == 0s);
  facts.targets[0].fields = {withRoot};
  CHECK(seenForAt(10s) == 0s);
  facts.targets[0].fields = {{}};
  facts.targets[1].writable = false;
  CHECK(seenForAt(20s) == 0s);

  facts.targets[1].writable = true;
  facts.targets.push_back({.name = "late", .fields = {{}}, .gate = rotation::Gate::Bounded});
  CHECK(seenForAt(25s) == 5s);
}
