#include "cli/status/progress.hpp"
#include "cli/status/render.hpp"
#include "shared_ca_rig.hpp"

namespace certkeeper::status {
namespace {

using namespace rigs;

Names warningsIn(const Report& report) {
  Names codes;
  for (const auto& notice : report.notices) {
    if (notice.severity > rotation::Notice::Severity::Info) {
      codes.push_back(notice.code);
    }
  }
  return codes;
}

TEST_CASE_METHOD(SharedCaRig, "status lists the certificates of a shared CA, from any of them") {
  const auto report = reportOf(look(GENERATE("hook", "db")));
  CHECK(report.health == Health::Valid);
  const auto json = toJson(report)["sharedCa"];
  CHECK(json["owner"] == "shop/hook-tls");
  CHECK(json["switched"] == 2);
  CHECK(json["certificates"][0]["targets"] ==
        Json::array({{{"name", "validatingwebhookconfiguration/hooks"}, {"state", "HasRoot"}}}));
  CHECK(json["certificates"][1]["tlsSecret"] == "db-tls");
}

TEST_CASE_METHOD(SharedCaRig, "a member waits for its own bundle and then for the owner, which may be down") {
  beginRotation();
  auto report = reportOf(look("db"));
  CHECK(report.stage == Stage::Publishing);
  CHECK(report.waitingFor == Names{"secret shop/db-tls"});

  start("db");
  report = reportOf(look("db"));
  CHECK(report.stage == Stage::Propagating);
  CHECK(report.waitingFor == Names{"secret shop/hook-tls"});
  CHECK(report.next.front().after == "secret shop/hook-tls has a leaf from the new CA");
  CHECK(std::ranges::count(report.next, "ForcedSwitch", &Action::reason) == 0);
  CHECK(warningsIn(report).empty());

  loop.advance(5min);
  CHECK(warningsIn(reportOf(look("db"))) == Names{"OwnerBehind"});
}

TEST_CASE_METHOD(SharedCaRig, "the owner waits for the holders of its own operator's certificates, and no others") {
  beginRotation();
  loop.advance(1h);
  CHECK(reportOf(look("hook")).stage == Stage::Switching);

  declare("hook", owners.inject);
  declare("db");
  const auto report = reportOf(look("hook"));
  CHECK(report.stage == Stage::Publishing);
  CHECK(report.waitingFor == Names{"secret shop/db-tls"});
  CHECK(warningsIn(report) == Names{"RotationHeld"});
}

TEST_CASE_METHOD(SharedCaRig, "a rotation of a shared CA is done when its last member has switched") {
  beginRotation();
  reconcileAfter(2min);
  CHECK(progress().state == Progress::State::Working);
  CHECK(progress().text == "1 of 2 certificates have a leaf from the new CA; waiting for secret shop/db-tls");
  loop.advance(5min);
  CHECK(warningsIn(reportOf(look("hook"))) == Names{"MemberBehind"});

  SECTION("it switches") {
    settle("db");
    CHECK_THAT(progress().text, Mentions("2 of the 2 certificates that share it"));
  }
  SECTION("its ServingCertificate is gone") {
    declare("db");
    declared.clear();
    CHECK_THAT(progress().text, Mentions("no longer managed: servingcertificate shop/db"));
  }
  CHECK(progress().state == Progress::State::Done);
}

TEST_CASE_METHOD(SharedCaRig, "a leaked CA is not gone while a member holds it") {
  request.retireAfter = 1min;
  beginRotation("1,retire-after=1m");
  reconcileAfter(2min);
  settle("db");
  start("hook");
  CHECK(progress().state != Progress::State::Done);
  CHECK(progress().text == "waiting for the old CA to be removed from secret shop/db-tls");
  settle("db");
  CHECK(progress().state == Progress::State::Done);
}

TEST_CASE_METHOD(SharedCaRig, "members that cannot be listed are unknown, and the owner is still named") {
  viewer.mayList = false;
  const auto inspection = look("db");
  const auto report = reportOf(inspection);
  CHECK_FALSE(report.sharedCa);
  CHECK(report.notChecked.back() == "other certificates that share its CA (cannot list secrets)");
  CHECK_THAT(checkRotatable(inspection, request.kind).error().message,
             Mentions("secret shop/hook-tls, and is rotated through it: run `certkeeper rotate --ca -n shop hook-ca`"));
}

TEST_CASE_METHOD(SharedCaRig, "more members cost no more requests and no more lines") {
  const auto growTo = [this](int from, int to) {
    for (int number = from; number < to; ++number) {
      const auto name = fmt::format("m{}", number);
      start(name);
      api.set({kube::resources::configMap, "shop", name}, {{"data", {{"ca.crt", dataOf(ca, "ca.crt")}}}});
      declare(name, {"configmap/shop/" + name});
    }
    const auto report = reportOf(look("hook"));
    REQUIRE(report.sharedCa->count(Member::State::Switched) == static_cast<std::size_t>(to) + 2);
    CHECK(report.sharedCa->members.back().targets.at(0).state == Holder::State::HasRoot);
    return std::pair(viewer.reads, std::ranges::count(renderText(report, {}), '\n'));
  };
  const auto few = growTo(0, 15);
  CHECK(growTo(15, 40) == few);
}

TEST_CASE_METHOD(SharedCaRig, "the targets for which a status has no room are found by their marks") {
  Names inStatus;
  for (std::size_t number = 0; number <= api::maxTargetsInStatus; ++number) {
    const auto ns = fmt::format("team-{}", number);
    const Json metadata{{"labels", {{"certkeeper.dev/inject", "true"}}},
                        {"annotations", {{targets::injectAnnotation, "shop/hook"}}}};
    const auto bundle = number < api::maxTargetsInStatus ? dataOf(ca, "ca.crt") : "";
    declared[{kube::resources::configMap, ns, "trust"}] = {{"metadata", metadata}, {"data", {{"ca.crt", bundle}}}};
    inStatus.push_back(fmt::format("configmap/{}/trust", ns));
  }
  const auto last = inStatus.back();
  inStatus.pop_back();
  declare("hook", inStatus);
  const auto report = reportOf(look("hook"));
  CHECK(report.sharedCa->lackingRoot() == Names{last});
  CHECK_THAT(renderText(report, {}), Mentions(last) && Mentions("and 71 more"));

  viewer.mayList = false;
  CHECK(reportOf(look("hook")).notChecked.front() ==
        "target ConfigMaps beyond the first 100 (cannot list configmaps in all namespaces)");
}

} // namespace
} // namespace certkeeper::status
