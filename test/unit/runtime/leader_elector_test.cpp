#include "runtime/leader_elector.hpp"

#include "support/scripted_client.hpp"

namespace certkeeper::runtime {

/// Its clock can jump without any timer firing, as it does for a frozen process.
struct FreezingLoop : test::FakeLoop {
  [[nodiscard]] MonotonicTime monotonic() const override { return FakeLoop::monotonic() + frozenFor; }
  Duration frozenFor{};
};

struct ElectionFixture {
  using Event = kube::WatchEvent::Type;

  static Json lease(const std::string& holder, const std::string& version, const std::string& renewed = "1999") {
    return {{"metadata", {{"name", "lead"}, {"resourceVersion", version}}},
            {"spec", LeaseRecord{holder, 20s, "1998", renewed, 4}.toSpec()}};
  }

  ElectionFixture() {
    client.answer("list", {{"metadata", {{"resourceVersion", "1"}}}});
    client.answer("watch");
  }

  Json lead() {
    client.refuse("get", test::notFound);
    return client.accept("createNamed", "10").body;
  }

  FreezingLoop loop;
  test::ScriptedClient client{loop};
  metrics::Registry registry;
  /// `L` for leader, `S` for standby, `?` for leaderless.
  std::string roles;
  LeaderElector elector{loop, client, registry, {"ns", "lead", "me"}, [this] {
                          const char other = elector.leaderless() ? '?' : 'S';
                          roles += elector.isLeader() ? 'L' : other;
                        }};
};

TEST_CASE("the three durations must be in order") {
  const auto [timing, complaint] = GENERATE(table<LeaseTiming, std::string>({
      {{15s, 10s, 0s}, "--retry-period must"},
      {{15s, 12s, 10s}, "--renew-deadline (12s) must"},
      {{10s, 10s, 2s}, "--lease-duration (10s) must"},
      {{std::chrono::years(99), 10s, 2s}, "more than a Lease can hold"},
  }));
  CHECK_THAT(validate(timing).error().message, Mentions(complaint));
  CHECK(validate(LeaseTiming()).has_value());
}

TEST_CASE("a term is rounded up to seconds") { CHECK(claimLease({}, "me", 1100ms, {}).duration == 2s); }

TEST_CASE_METHOD(ElectionFixture, "the first candidate creates the Lease, and renews it") {
  const std::string start = "2030-01-01T00:00:00.000000Z";
  CHECK(lead()["spec"] == LeaseRecord{"me", 15s, start, start, 0}.toSpec());
  CHECK_THAT(test::metricsText(registry), Mentions("leader_election_master_status{name=\"lead\"} 1\n"));
  loop.advance(2s);
  const auto renewal = client.accept("patch", "11");
  CHECK(renewal.body["metadata"]["resourceVersion"] == "10");
  CHECK(renewal.body["spec"] == LeaseRecord{"me", 15s, start, "2030-01-01T00:00:02.000000Z", 0}.toSpec());
  CHECK(renewal.options.bypassRateLimit);
  CHECK(roles == "L");
}

TEST_CASE_METHOD(ElectionFixture, "a standby waits the holder's own term from the last change that it saw") {
  client.answer("get", lease("other", "5"));
  loop.advance(19s);
  client.send(Event::Modified, lease("other", "6", "2000"));
  loop.advance(19s);
  std::string verb = "patch";
  SECTION("an edit that renews nothing") { client.send(Event::Modified, lease("other", "7", "2000")); }
  SECTION("a deletion") {
    client.send(Event::Deleted, lease("other", "7", "2000"));
    verb = "createNamed";
  }
  CHECK(client.pending(verb) == 0);
  loop.advance(1s);
  CHECK(client.accept(verb, "8").body["spec"]["leaseTransitions"] == 5);
  CHECK(roles == "L");
}

TEST_CASE_METHOD(ElectionFixture, "a released Lease is claimed at once") {
  SECTION("after our read") {
    client.answer("get", lease("other", "5"));
    client.send(Event::Modified, lease("", "6"));
  }
  SECTION("during our read") {
    client.send(Event::Modified, lease("", "6"));
    client.answer("get", lease("other", "5"));
  }
  CHECK(client.accept("patch", "7").body["metadata"]["resourceVersion"] == "6");
  CHECK(elector.isLeader());
}

TEST_CASE_METHOD(ElectionFixture, "the loser of a race stands by") {
  client.refuse("get", test::notFound);
  client.refuse("createNamed", test::alreadyExists);
  client.answer("get", lease("other", "5"));
  CHECK(client.pending("patch") == 0);
  CHECK(roles.empty());
}

TEST_CASE_METHOD(ElectionFixture, "repeated conflicts are paced") {
  for (int attempt = 0; attempt < 2; ++attempt) {
    client.answer("get", lease("", "5"));
    client.refuse("patch", test::conflict);
  }
  CHECK(client.pending("get") == 0);
  loop.advance(2s);
  CHECK(client.pending("get") == 1);
}

TEST_CASE_METHOD(ElectionFixture, "a leader renews at once if an event names another holder") {
  lead();
  client.send(Event::Modified, lease("other", "9"));
  SECTION("it was old news") {
    client.accept("patch", "11");
    CHECK(roles == "L");
  }
  SECTION("it is true") {
    client.refuse("patch", test::conflict);
    client.answer("get", lease("other", "11"));
    CHECK(roles == "LS");
  }
  SECTION("the Lease is gone") {
    client.refuse("patch", test::notFound);
    lead();
    CHECK(roles == "L");
  }
}

TEST_CASE_METHOD(ElectionFixture, "a leader that cannot renew steps down at its deadline, and comes back") {
  lead();
  loop.advance(9999ms);
  CHECK(elector.isLeader());
  loop.advance(1ms);
  CHECK(roles == "LS");
  client.refuse("patch", test::unreachable);
  CHECK(roles == "LS?");
  client.accept("patch", "11");
  CHECK(roles == "LS?L");
}

TEST_CASE_METHOD(ElectionFixture, "a leader that was frozen steps down before any timer fires") {
  lead();
  loop.advance(7s);
  client.accept("patch", "11");
  loop.frozenFor = 6s;
  CHECK_FALSE(elector.isLeader());
  client.accept("patch", "12");
  CHECK(roles == "LSL");
}

TEST_CASE_METHOD(ElectionFixture, "a candidate that is refused is leaderless until another leads") {
  client.refuse("get", test::notFound);
  client.refuse("createNamed", test::forbidden);
  CHECK(client.pending("createNamed") == 0);
  client.send(Event::Added, lease("other", "5"));
  CHECK(roles == "?S");
}

TEST_CASE_METHOD(ElectionFixture, "four terms of refusals suspend the election, and an outage does not") {
  const auto failFor = [this](Duration time, const kube::ApiError& error) {
    for (; time > 0s; time -= 2s) {
      client.refuse("createNamed", error);
      loop.advance(2s);
    }
  };
  client.refuse("get", test::notFound);
  failFor(2min, test::unreachable);
  failFor(58s, test::forbidden);
  CHECK_FALSE(elector.suspended());
  failFor(4s, test::forbidden);
  CHECK(elector.suspended());
  CHECK(roles == "??");
  client.send(Event::Added, lease("other", "5"));
  CHECK_FALSE(elector.suspended());
}

TEST_CASE_METHOD(ElectionFixture, "a release frees the Lease only if it is ours") {
  lead();
  loop.advance(2s);
  loop.spawn(elector.release());
  CHECK(client.pending("get") == 0);
  client.accept("patch", "11");
  SECTION("ours") {
    client.answer("get", lease("me", "11"));
    const auto freed = client.accept("patch", "12").body;
    CHECK(freed["metadata"]["resourceVersion"] == "11");
    CHECK(freed["spec"]["holderIdentity"].dump() == R"("")");
    CHECK(freed["spec"]["leaseDurationSeconds"] == 1);
  }
  SECTION("another's") { client.answer("get", lease("other", "12")); }
  loop.advance(1h);
  CHECK(client.pending("patch") == 0);
  CHECK(roles == "LS");
}

TEST_CASE_METHOD(ElectionFixture, "a Lease that something keeps rewriting cannot make the leader spin") {
  lead();
  int renewals = 0;
  for (int tenths = 0; tenths < 100; ++tenths, loop.advance(100ms)) {
    client.send(Event::Modified, lease("other", std::to_string(100 + 2 * tenths)));
    if (client.pending("patch") > 0) {
      client.accept("patch", std::to_string(101 + 2 * tenths));
      ++renewals;
    }
  }
  CHECK(renewals >= 20);
  CHECK(renewals <= 30);
}

} // namespace certkeeper::runtime
