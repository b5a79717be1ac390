#include "support/facts.hpp"

using namespace certkeeper;
using namespace certkeeper::rotation;
using namespace certkeeper::rotation::fixtures;

namespace {

/// One of two certificates that share a CA in one process. It is the owner, until `becomeMember`.
struct SharedFacts : Facts {
  SharedFacts() {
    seen.members = members;
    seen.self = "shop/self";
    seen.monotonicNow = MonotonicTime(100 * day);
  }

  [[nodiscard]] MonotonicTime ago(Duration time) const { return seen.monotonicNow - time; }

  /// The other's holders have had "next" since it first saw that root, `time` ago.
  void otherHasTrusted(Duration time) {
    other.nextRoot = "next";
    other.sawNextRootAt = ago(time);
    other.trustedSince = ago(time);
  }

  void becomeMember() {
    seen.ca.owner = Owner::OtherCertificate;
    seen.ca.history = history;
    seen.ca.ownersRenewBefore = spec.caRenewBefore;
    seen.tls.externalSigner = true;
  }

  CaRecord& ownersRecord(const std::string& root) { return seen.ca.history.records.at(root); }

  std::shared_ptr<Members> members = std::make_shared<Members>();
  Member& other = (*members)["shop/other"] = {.reported = true, .leafRoot = "old", .delay = 2min};
};

} // namespace

TEST_CASE_METHOD(SharedFacts, "the owner of a shared CA switches once every member has trusted the new root") {
  beginRotation(3min);
  otherHasTrusted(2min);
  CHECK(next() == "leaf SignerChanged from next");
  SECTION("for the delay") {
    otherHasTrusted(2min - 1ms);
    CHECK(planned().next->at == now + 1ms);
  }
  SECTION("or for its own delay, if that is longer") {
    other.delay = 5min;
    CHECK(planned().next->at == now + 3min);
  }
  SECTION("one that has not reported is waited for, unless it joined after the root was made") {
    other = {};
    CHECK((next() == "nothing" && planned().awaitsMembers));
    other.joinedAt = ago(1min);
    CHECK(next() == "leaf SignerChanged from next");
  }
  SECTION("a holder that cannot be written is named, and waited for until the last chance") {
    other.trustedSince.reset();
    other.holdout = "secret shop/other";
    CHECK_THAT(notice(planned(), "RotationHeld"), Mentions("secret shop/other"));
    const auto lastChance = seen.ca.previous->notAfter - spec.renewBefore / 2;
    CHECK_THAT(notice(planned(), "RotationHeld"), Mentions(formatTime(lastChance)));
  }
  SECTION("or for two delays, if a tenant's own intermediate does not pass the root on") {
    other = {.reported = true, .foreign = true, .underOwnIntermediate = true, .leafRoot = "old"};
    CHECK(planned().next->at == now + 1min);
  }
  SECTION("or for two delays, if it is in another namespace") {
    other.trustedSince.reset();
    other.holdout = "secret tenant/other";
    other.foreign = true;
    CHECK_THAT(notice(planned(), "HolderSkipped"), Mentions("secret tenant/other"));
    other.sawNextRootAt = ago(4min);
    CHECK(next() == "leaf SignerChanged from next");
  }
}

TEST_CASE_METHOD(SharedFacts, "a tenant is not told which holders of other namespaces are stuck") {
  beginRotation(3min);
  otherHasTrusted(3min);
  becomeMember();
  (*members)[seen.self].foreign = true;
  (*members)["billing/db"] = {.reported = true, .foreign = GENERATE(false, true), .holdout = "secret billing/db-tls"};
  CHECK(planned().switchPending);
  for (const auto& each : planned().notices) {
    CHECK_THAT(each.message, !Mentions("billing"));
  }
}

TEST_CASE_METHOD(SharedFacts, "a member signs with the previous CA until the owner has switched") {
  beginRotation(3min);
  otherHasTrusted(3min);
  becomeMember();
  CHECK(next() == "nothing");
  CHECK(planned().member->trustedSince == ago(3min));
  SECTION("then it follows") {
    ownersRecord("next").activeSince = now;
    CHECK(next() == "leaf SignerChanged from next");
  }
  SECTION("even if it has lost its Secret") {
    seen.tls = {};
    ownersRecord("old").leavesUntil = now + 150 * day;
    CHECK(next() == "leaf Missing from old");
    CHECK(step<WriteTls>().bundle == rotation::Bundle{"next", "old"});
    CHECK(!planned().member->trustedSince);
  }
  SECTION("it names its Secret to the others if the truststore there cannot get the root") {
    seen.tls.truststoreIsStuck = true;
    CHECK(planned().member->holdout == "secret shop/hook-tls");
  }
  SECTION("nobody waits for one that is being deleted") {
    intent.goal = Intent::Goal::Withdraw;
    CHECK(!planned().member);
  }
}

TEST_CASE_METHOD(SharedFacts, "a certificate with no leaf waits for members that may trust only another root") {
  seen.ca.owner = Owner::User;
  seen.tls = {};
  seen.arrivals["old"] = {.seenFor = 10s};
  other = {};
  CHECK((next() == "nothing" && planned().awaitsMembers));
  SECTION("for two delays at most") { seen.arrivals["old"].seenFor = 4min; }
  SECTION("until they report, knowing of this root, that they have no leaf") {
    other = {.reported = true, .nextRoot = "earlier"};
    CHECK(next() == "nothing");
    other.nextRoot = "old";
  }
  SECTION("or one from this root") { other = {.reported = true, .leafRoot = "old"}; }
  SECTION("and not for those that join later") { other.joinedAt = ago(1s); }
  CHECK(next() == "leaf Missing from old");
}

TEST_CASE_METHOD(SharedFacts, "an old root stays while a member's leaf needs it") {
  now += 200 * day;
  finishRotation(150 * day);
  setLeaf("next", now);
  other.rootsInUse = {{"old", now - day, now + day}};
  CHECK(planned().retirements.at("old") == now + day);
  CHECK(planned().awaitsMembers);
  SECTION("an early retirement counts from the member's switch") {
    spec.retireAfter = 25h;
    CHECK(planned().retirements.at("old") == now + 1h);
    other.foreign = true;
    CHECK(next() == "target Retired next");
  }
  SECTION("one that has not reported may need it, and so may one that has been stuck from the start") {
    other = GENERATE(Member(), Member{.reported = true, .holdout = "secret shop/other"});
    CHECK(planned().retirements.at("old") == record("old").notAfter);
  }
}

TEST_CASE_METHOD(SharedFacts, "a member tells the owner of leaves that outlast the owner's") {
  seen.members.reset();
  spec.tlsValidity = 200 * day;
  SECTION("before it stores one, and not at rest") {
    becomeMember();
    record("old").longestLeaf = 200 * day;
    CHECK(next() == "nothing");
    seen.tls.leaf.reset();
  }
  SECTION("and when their root is on its way out, in case that notice was lost") {
    beginRotation(1s);
    becomeMember();
  }
  const auto write = step<WriteCa>();
  CHECK((write.onlyHistory && write.history.find("old")->longestLeaf == 200 * day));
  seen.ca.history = write.history;
  CHECK(!next().starts_with("ca "));
}
