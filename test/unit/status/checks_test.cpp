#include "cli/status/checks.hpp"

#include "support/certificates.hpp"

namespace certkeeper::status {
namespace {

using namespace pki::fixtures;
using rotation::Reason;

/// A valid certificate with renewal windows of 40 days, whose objects last changed at `epoch`.
struct ControllerCheck {
  ControllerCheck() {
    inspection.config.spec.renewBefore = inspection.config.spec.caRenewBefore = 960h;
    inspection.config.spec.propagationDelay = 2min;
    inspection.leaseQuery.duration = 15s;
    inspection.changedAt = epoch;
    inspection.plan.sound = true;
    inspection.plan.ca = inspection.plan.leaf = rotation::Lifetime{.renewAt = epoch + 9000h};
  }

  void addLease(const char* holder, WallTime renewedAt) {
    inspection.leases.push_back(
        {{kube::resources::lease, "shop", "hook-tls"}, runtime::LeaseRecord{holder, 15s, "", formatTime(renewedAt)}});
  }

  std::string codesAfter(Duration elapsed) {
    inspection.readAt = epoch + elapsed;
    Checks checks;
    checkController(inspection, checks);
    std::string codes;
    for (const auto& notice : checks.notices) {
      codes += notice.code;
    }
    return codes;
  }

  void expectFrom(Duration grace, const std::string& code) {
    CHECK(codesAfter(grace).empty());
    CHECK(codesAfter(grace + 1s) == code);
  }

  Inspection inspection;
};

TEST_CASE_METHOD(ControllerCheck, "a renewal is overdue sooner if the controller cannot be a CronJob") {
  auto& plan = inspection.plan;
  if (GENERATE(true, false)) {
    plan.leaf->renewAt = epoch;
    plan.step = rotation::WriteTls{.reason = Reason::Due};
  } else {
    plan.ca->renewAt = epoch;
    plan.step = rotation::WriteCa{.reason = Reason::Due, .signer = rotation::WriteCa::SignerFrom::New};
  }
  SECTION("it may be one") { expectFrom(240h, "Overdue"); }
  SECTION("it has a Lease") {
    addLease("pod", epoch + 1min);
    expectFrom(1min, "Overdue");
  }
  SECTION("it is the operator") {
    inspection.config.resource = "hook";
    expectFrom(1min, "Overdue");
  }
}

TEST_CASE_METHOD(ControllerCheck, "repairs, switches and requested retirements do not wait for a CronJob") {
  auto& plan = inspection.plan;
  plan.step = rotation::WriteTarget();
  SECTION("a target does not trust the leaf") {
    plan.sound = false;
    expectFrom(10s, "Overdue");
  }
  SECTION("the CA Secret is lost") {
    plan.step = rotation::WriteCa{.reason = Reason::Missing, .signer = rotation::WriteCa::SignerFrom::New};
    expectFrom(10s, "Overdue");
  }
  SECTION("the switch is unfinished") {
    plan.switchPending = true;
    expectFrom(250s, "Overdue");
  }
  SECTION("a leaked CA is still trusted") {
    const rotation::CaRecord stored{.longestLeaf = 2000h, .switchedAt = epoch, .retireBy = epoch + 5s};
    inspection.observation.facts.tls.history.records["old"] = stored;
    (plan.memory.history.records["old"] = stored).retired = true;
    expectFrom(15s, "Overdue");
  }
}

TEST_CASE_METHOD(ControllerCheck, "nothing is overdue that waits for a CronJob, or that no controller could do") {
  SECTION("a request") { inspection.plan.step = rotation::WriteTls{.reason = Reason::Requested}; }
  SECTION("the leaf is due, and already lasts as long as the user's CA") { inspection.plan.leaf->renewAt = epoch; }
  CHECK(codesAfter(900h).empty());
}

TEST_CASE_METHOD(ControllerCheck, "a Lease lapses once a standby or a new Pod should have taken it") {
  SECTION("its holder died") {
    addLease("pod", epoch);
    expectFrom(30s, "LeaseLapsed");
  }
  SECTION("it was released") {
    addLease("", epoch);
    expectFrom(1min, "LeaseLapsed");
  }
  SECTION("another operator is alive") {
    addLease("dead", epoch);
    addLease("alive", epoch + 1h);
    CHECK(codesAfter(1h).empty());
  }
  SECTION("a leaf was issued without it, so it counts only if the flags name it") {
    addLease("", epoch - 1h);
    inspection.observation.facts.tls.owner = rotation::Owner::Us;
    inspection.observation.leaf.chain = {makeLeaf(makeCa())};
    CHECK(codesAfter(1h).empty());
    inspection.leaseQuery.expected = true;
    CHECK(codesAfter(1h) == "LeaseLapsed");
  }
}

} // namespace
} // namespace certkeeper::status
