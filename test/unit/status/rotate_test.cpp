#include "cli/status/rotate.hpp"

#include "cli/status/assignment.hpp"
#include "cli/status/forecast.hpp"
#include "shared_ca_rig.hpp"

namespace certkeeper::status {
namespace {

using namespace rigs;

struct RotateRig : SharedCaRig {
  RotateRig() { start("hook"); }

  /// Each event as `DELAY FIRST-WORD OBJECTS`.
  Names predicted() {
    forecast = forecastOf(look("hook"), request);
    Names lines;
    for (const auto& event : forecast.events) {
      lines.push_back(fmt::format("{} {} {}", formatDuration(event.at - loop.now()), split(event.action, ' ').front(),
                                  join(event.objects)));
    }
    return lines;
  }

  Result<> rotateAll(RotateOptions options, const std::string& selector = "") {
    refresh();
    options.request = request;
    options.timeout = 1min;
    options.print = [this](const std::string& line) { printed.push_back(line); };
    return finish(rotateMany(loop, viewer, options, withLabels(valueOf(kube::parseLabelSelector(selector))), "none"));
  }

  Forecast forecast;
  Names printed;
};

TEST_CASE_METHOD(RotateRig, "a forecast has the times at which the controller then acts") {
  loop.advance(1h);
  request.retireAfter = GENERATE(std::optional<Duration>(), std::optional<Duration>(5min));
  const auto retires = 2min + request.retireAfter.value_or(150 * 24h);
  const std::string both = "validatingwebhookconfiguration/hooks, secret shop/hook-tls";
  CHECK(predicted() == Names{"0s create secret shop/hook-ca", "0s add " + both, "2m issue secret shop/hook-tls",
                             formatDuration(retires) + " remove " + both});
  CHECK_THAT(join(forecast.notes), Mentions("shared with secret shop/db-tls"));

  const auto old = chain();
  askForCa(secrets::tokenFor(request, "1"));
  reconcile();
  reconcileAfter(2min - 1s);
  CHECK(chain() == old);
  reconcileAfter(1s);
  CHECK(chain() != old);
  reconcileAfter(retires - 2min - 1s);
  CHECK(trusted().size() == 2);
  reconcileAfter(1s);
  CHECK(trusted().size() == 1);
}

TEST_CASE_METHOD(RotateRig, "a forecast leaves out the regular renewals before the old CA is removed") {
  settings.caValidity = "160d";
  api.set(tls, {});
  api.set(ca, {});
  setBundle("");
  restart();
  reconcile();
  CHECK(predicted().size() == 4);
}

TEST_CASE_METHOD(RotateRig, "a forecast for a leaf has one step") {
  request.kind = rotation::Request::Kind::Leaf;
  CHECK(predicted() == Names{"0s issue secret shop/hook-tls"});
  CHECK(forecast.notes.empty());
}

TEST_CASE_METHOD(RotateRig, "a forecast shows a target that holds up the switch, unless it is forced") {
  api.set(hooks, {{"webhooks", {webhook("check", "other")}}});
  CHECK_THAT(join(predicted()), !Mentions("0s issue") && !Mentions("2m issue"));
  CHECK_THAT(join(forecast.notes), Mentions("validatingwebhookconfiguration/hooks"));
  request.force = true;
  CHECK_THAT(join(predicted()), Mentions("0s issue secret shop/hook-tls"));

  const auto old = chain();
  askForCa(secrets::tokenFor(request, "1"));
  reconcile();
  CHECK(chain() != old);
}

TEST_CASE_METHOD(RotateRig, "a forecast waits for a caller that is not annotated, as the operator does") {
  const kube::ObjectRef other(hooks.resource, "", "other");
  declared[other] = api.objects.at(hooks);
  const auto prompt = Mentions("2m issue");
  CHECK_THAT(join(predicted()), prompt);

  declare("hook", {"validatingwebhookconfiguration/hooks"});
  const auto noted = Mentions("validatingwebhookconfiguration/other trusts the current CA");
  predicted();
  CHECK_THAT(join(forecast.notes), noted);
  const auto issue =
      std::ranges::find_if(forecast.events, [](const auto& event) { return event.action.starts_with("issue"); });
  REQUIRE(issue != forecast.events.end());
  CHECK(issue->at > loop.now() + 300 * 24h);

  SECTION("it is forced") {
    request.force = true;
    CHECK_THAT(join(predicted()), Mentions("0s issue") || prompt);
    CHECK_THAT(join(forecast.notes), !noted);
  }
  SECTION("the caller does not trust the current CA") {
    declared[other]["webhooks"] = Json::array({webhook("check")});
    CHECK_THAT(join(predicted()), prompt);
    CHECK_THAT(join(forecast.notes), !noted);
  }
  SECTION("the caller is annotated for another certificate") {
    declared[other]["metadata"]["annotations"][targets::injectAnnotation] = "shop/db";
    CHECK_THAT(join(predicted()), prompt);
    CHECK_THAT(join(forecast.notes), noted && Mentions("unless"));
  }
}

TEST_CASE_METHOD(RotateRig, "a forecast says what it cannot read") {
  const auto hidden = GENERATE(0, 1) == 0 ? hooks : ca;
  viewer.faultFor = [hidden](auto, const kube::ObjectRef& ref) {
    return ref == hidden ? std::optional(ViewerApi::Fault{kube::ApiError(403, "Forbidden", "no")}) : std::nullopt;
  };
  viewer.mayList = false;
  CHECK(predicted().size() == (hidden == ca ? 0 : 4));
  CHECK_THAT(forecast.notes.front(), Mentions("you may not read") && Mentions(hidden.name));
}

TEST_CASE_METHOD(RotateRig, "a shared CA is asked for once, and only if its owner is selected") {
  auto items = list().items;
  auto assignments = assignRequests(items, request);
  CHECK(assignments[0].follows == 1);
  CHECK((assignments[1].kind && !assignments[1].follows));

  assignments = assignRequests(items, {.kind = rotation::Request::Kind::Leaf});
  CHECK((assignments[0].kind && !assignments[0].follows));

  items.pop_back();
  assignments = assignRequests(items, request);
  CHECK_FALSE(assignments[0].follows);
  CHECK_THAT(assignments[0].kind.error().message, Mentions("certkeeper rotate --ca -n shop hook-ca"));
}

TEST_CASE_METHOD(RotateRig, "rotating many goes on past a failure, and sums up") {
  SECTION("a write is refused") {
    request.kind = rotation::Request::Kind::Leaf;
    viewer.faultFor = [](std::string_view verb, const kube::ObjectRef& ref) {
      const bool refused = verb == "patch" && ref.name == "db-tls";
      return refused ? std::optional(ViewerApi::Fault{kube::ApiError(403, "Forbidden", "no")}) : std::nullopt;
    };
    CHECK_THAT(rotateAll({}).error().message, Mentions("failed for secret shop/db-tls:"));
    CHECK(printed.back() == "2 certificates: 1 not yet picked up by a controller, 1 failed");
  }
  SECTION("no controller runs") {
    CHECK_FALSE(rotateAll({.wait = true}));
    CHECK(printed.back() == "2 certificates: 2 failed");
  }
  CHECK(viewer.writes == Names{"patch hook-tls"});
}

TEST_CASE_METHOD(RotateRig, "a certificate at the end of a moving queue is not given up on") {
  refresh();
  const RotateOptions options{.wait = GENERATE(true, false), .timeout = 5s, .print = [this](const std::string& line) {
                                printed.push_back(line);
                              }};
  async::Pending<Result<>> pending(loop, rotateMany(loop, viewer, options, withLabels({}), "none"));
  for (const std::string service : {"hook", "db"}) {
    loop.advance(4s);
    const kube::ObjectRef secret(kube::resources::secret, "shop", service + "-tls");
    api.set(secret, viewer.objects.at(secret));
    start(service);
    viewer.objects[secret] = api.objects.at(secret);
  }
  loop.advance(2s);
  CHECK(printed.back() == "2 certificates: 2 rotated");
  CHECK(pending.result().has_value());
}

TEST_CASE_METHOD(RotateRig, "a rotation that cannot go ahead has a count of its own") {
  request.kind = rotation::Request::Kind::Leaf;
  SECTION("the CA is missing") {
    settings = {.service = "own", .caSecret = "own-ca"};
    restart();
    reconcile();
    settings.externalCa = true;
    restart();
    reconcileAfter(1h);
    api.set({kube::resources::secret, "shop", "own-ca"}, {});
    reconcile();
    api.edit({kube::resources::secret, "shop", "own-tls"}, {{"metadata", {{"labels", {{"team", "hooks"}}}}}});
    CHECK(rotateAll({.dryRun = true}, "team=hooks"));
    CHECK(printed.back() == "1 certificate: 1 would not finish (dry run: nothing was changed)");
    CHECK(rotateAll({}, "team=hooks"));
    CHECK(printed.back() == "1 certificate: 1 blocked");
  }
  SECTION("the CA may not be read") {
    declare("hook");
    auto& resource = declared[{api::servingCertificates, "shop", "hook"}];
    resource["metadata"]["labels"]["team"] = "hooks";
    resource["spec"]["caNamespace"] = "pki";
    viewer.faultFor = [](auto, const kube::ObjectRef& ref) {
      return ref.ns == "pki" ? std::optional(ViewerApi::Fault{kube::ApiError(403, "Forbidden", "no")}) : std::nullopt;
    };
    CHECK(rotateAll({.dryRun = true}, "team=hooks"));
    CHECK(printed.back() == "1 certificate: 1 cannot be predicted (dry run: nothing was changed)");
  }
}

TEST_CASE_METHOD(RotateRig, "nothing is rotated if the selector cannot be applied to every certificate") {
  declare("db");
  viewer.unlistable = {api::servingCertificates};
  CHECK_THAT(rotateAll({}, "env!=prod").error().message,
             Mentions("cannot tell whether the selector matches secret shop/db-tls"));
  CHECK(viewer.attempts == 0);
}

TEST_CASE_METHOD(RotateRig, "rotating many needs the list of Secrets") {
  declare("db");
  viewer.unlistable = {kube::resources::secret};
  CHECK_THAT(rotateAll({}).error().message, Mentions("the right to list Secrets in the cluster"));
  CHECK(viewer.attempts == 0);
}

} // namespace
} // namespace certkeeper::status
