#include "support/facts.hpp"

using namespace certkeeper;
using namespace certkeeper::rotation;
using namespace certkeeper::rotation::fixtures;

TEST_CASE_METHOD(Facts, "a retired CA that keeps coming back stays, unless it was retired early") {
  finishRotation(1h);
  record("next").swept = true;
  record("old").retired = true;
  seen.ca.bundle = seen.tls.bundle = {"next"};
  CHECK(step<WriteTarget>().removes == std::set<Fingerprint>{"old"});
  auto& removals = seen.memory.removals[{"old", "crd/widgets"}];
  removals = 1;
  CHECK(next() == "target Retired next");
  removals = 2;
  CHECK(next() == "nothing");
  CHECK(planned().memory.removals == seen.memory.removals);
  SECTION("by a request") { record("old").retireBy = now; }
  SECTION("by the spec") { spec.retireAfter = 1min; }
  CHECK(next() == "target Retired next");
}

TEST_CASE_METHOD(Facts, "an early retirement of a shared CA holds for those that sign with it") {
  seen.ca.owner = Owner::OtherCertificate;
  seen.tls.externalSigner = true;
  seen.ca.signer = signerNamed("next", now - 1h);
  enter("next", now - 1h);
  auto facts = observed();
  facts.ca.history = history;
  facts.ca.history.recordSwitch("next", now);
  const auto retireBy = [&] { return std::get<WriteTls>(*plan(spec, facts, now).step).history.find("old")->retireBy; };
  CHECK_FALSE(retireBy());
  SECTION("asked for with this CA") { facts.ca.history.records.at("next").retiresOthersAfter = 5min; }
  SECTION("or with one that we missed") {
    facts.ca.history.records["missed"] = {.addedAt = now - 2h, .retiresOthersAfter = 5min};
  }
  CHECK(retireBy() == now + 5min);
}

TEST_CASE_METHOD(Facts, "an older replica leaves the Secrets to one with another layout, but not for ever") {
  seen.memory = planned().memory;
  seen.tls.otherLayout = seen.tls.needsRewrite = true;
  CHECK(next() == "nothing");
  CHECK(planned().sound);
  CHECK_THAT(notice(planned(), "OtherSettings"), Mentions("shop/hook-tls"));
  SECTION("it still mends trust") {
    inTarget().clear();
    CHECK(next() == "target TrustMissing old");
  }
  SECTION("the newer one goes ahead") {
    seen.memory = {};
    CHECK(next() == "tls RecordsChanged");
  }
  SECTION("a rollout has its time") {
    seen.memory = planned().memory;
    CHECK(planned().next->at == now + 15min);
    now += 15min;
    CHECK(next() == "tls RecordsChanged");
  }
  SECTION("an overdue leaf is renewed") {
    now = start + 125 * day;
    CHECK(next() == "leaf Due from old");
  }
  SECTION("a missing name is added") {
    seen.tls.leaf->missesName = true;
    CHECK(next() == "leaf MissingName from old");
  }
  SECTION("a request is left to the newer one") {
    seen.requests = {{Request::Kind::Leaf, "a"}};
    CHECK(next() == "nothing");
  }
}

TEST_CASE_METHOD(Facts, "a target that opts in from another namespace comes last, and cannot make it unsound") {
  seen.targets.push_back({.name = "configmap/other/trust", .fields = {{}}, .gate = Gate::None});
  seen.requests = {{Request::Kind::Leaf, "a"}};
  CHECK(next() == "target TrustMissing old");
  CHECK_FALSE(planned().sound);
  spec.targetsOptIn = true;
  CHECK(next() == "leaf Requested from old");
  CHECK(planned().sound);
  seen.requests.clear();
  seen.ca.holdsPreviousKey = true;
  CHECK(next() == "ca SwitchDone");
  seen.ca.holdsPreviousKey = false;
  CHECK(next() == "target TrustMissing old");
}
