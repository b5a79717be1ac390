#include "controllers/certificates/member_index.hpp"

#include "support/catch.hpp"
#include "support/fake_loop.hpp"

#include <utility>

using namespace certkeeper;

namespace {

/// Three certificates share a CA. The owner waits for the others.
struct IndexOfThree {
  using Names = std::vector<std::string>;

  IndexOfThree() {
    for (const auto* name : {"home/owner", "home/member", "tenant/member"}) {
      index.join("home/ca", name);
    }
    report("home/owner", trusting(), true);
    woken.clear();
  }

  [[nodiscard]] rotation::Member trusting() const {
    const auto now = loop.monotonic();
    return {.reported = true, .leafRoot = "old", .nextRoot = "next", .sawNextRootAt = now, .trustedSince = now};
  }

  void report(const std::string& name, rotation::Member member, bool waits = false) {
    index.report("home/ca", name, {.awaitsMembers = waits, .member = std::move(member)});
  }

  [[nodiscard]] rotation::Member stored(const std::string& name) const { return index.membersOf("home/ca")->at(name); }

  test::FakeLoop loop;
  Names woken;
  controllers::MemberIndex index{loop, [this](const std::string& name) { woken.push_back(name); }};
};

} // namespace

TEST_CASE_METHOD(IndexOfThree, "a CA has members only once a second certificate joins, which wakes the first") {
  index.join("home/other-ca", "home/first");
  CHECK(index.membersOf("home/other-ca") == nullptr);
  index.join("home/other-ca", "tenant/second");
  CHECK(woken == Names{"home/first"});
  const auto members = index.membersOf("home/other-ca");
  CHECK((!members->at("home/first").foreign && members->at("tenant/second").foreign));
  index.leave("home/other-ca", "home/first");
  index.leave("home/other-ca", "tenant/second");
  CHECK(index.membersOf("home/other-ca") == nullptr);
}

TEST_CASE_METHOD(IndexOfThree, "those that wait are woken once, by the last member of a wave") {
  report("home/member", trusting());
  CHECK(woken.empty());
  SECTION("when it trusts the root") { report("tenant/member", trusting()); }
  SECTION("when it is stuck") { index.reportStuck("home/ca", "tenant/member", "secret tenant/member"); }
  SECTION("when it takes no part") { index.reportStuck("home/ca", "tenant/member", ""); }
  SECTION("when it leaves") { index.leave("home/ca", "tenant/member"); }
  CHECK(woken == Names{"home/owner"});
  loop.advance(1h);
  CHECK(woken == Names{"home/owner"});
}

TEST_CASE_METHOD(IndexOfThree, "a wave that does not end wakes them all the same") {
  SECTION("after a restart, the last to switch waits for those that already have") {
    report("home/member", {.reported = true, .leafRoot = "next"});
    report("tenant/member", {.reported = true, .leafRoot = "next"});
  }
  SECTION("there is always a newcomer that has yet to report") {
    index.join("home/ca", "tenant/newcomer");
    report("home/member", trusting());
    report("tenant/member", trusting());
  }
  loop.advance(1s);
  CHECK(woken == Names{"home/owner"});
}

TEST_CASE_METHOD(IndexOfThree, "a member that starts afresh does not start its bounded wait again") {
  const auto first = loop.monotonic();
  report("tenant/member", trusting());
  loop.advance(1min);
  SECTION("after being stuck") {
    index.reportStuck("home/ca", "tenant/member", "secret tenant/member");
    CHECK(stored("tenant/member").leafRoot == "old");
  }
  SECTION("after taking no part") { index.reportStuck("home/ca", "tenant/member", ""); }
  report("tenant/member", trusting());
  CHECK(stored("tenant/member").sawNextRootAt == first);

  auto later = trusting();
  later.nextRoot = "third";
  report("tenant/member", later);
  CHECK(stored("tenant/member").sawNextRootAt == loop.monotonic());
}
