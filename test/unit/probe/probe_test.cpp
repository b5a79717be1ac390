#include "controllers/probe/probe_results.hpp"
#include "controllers/probe/request_prober.hpp"
#include "support/certificates.hpp"
#include "tlsprobe/service.hpp"

namespace certkeeper::controllers {
namespace {

using namespace pki::fixtures;

struct ProbedPod {
  /// Records one handshake, and returns the codes of the new faults.
  std::string probe(pki::Certificates chain, Duration at, WallTime time = epoch) {
    std::string codes;
    const tlsprobe::Handshake handshake{.endpoint = {"10.0.0.7", 9443, "hook-0"}, .chain = std::move(chain)};
    for (const auto& fault : results.record({handshake}, expected, time, MonotonicTime(at))) {
      CHECK_THAT(fault.message, Mentions("pod hook-0"));
      codes += fault.code;
    }
    return codes;
  }
  [[nodiscard]] bool faulty() const { return results.servers().at("hook-0").faulty(); }

  Pair ca = makeCa();
  pki::Certificate old = makeLeaf(ca);
  ExpectedCertificate expected{makeLeaf(ca), {ca.certificate}, "hook.shop.svc"};
  ProbeResults results{3min};
};

TEST_CASE_METHOD(ProbedPod, "a server is stale after its grace period, reported hourly, and cleared when it reloads") {
  CHECK(probe({old}, 0s).empty());
  CHECK(probe({old}, 179s).empty());
  CHECK(results.anyLoading());
  CHECK_FALSE(faulty());
  CHECK(probe({old}, 3min) == "ServerStale");
  CHECK(faulty());
  CHECK(probe({old}, 62min).empty());
  CHECK(probe({old}, 63min) == "ServerStale");
  CHECK(probe({expected.leaf}, 64min).empty());
  CHECK_FALSE(faulty());
}

TEST_CASE_METHOD(ProbedPod, "a server that keeps loading leaves, always one behind, is not stale") {
  CHECK(probe({old}, 0s).empty());
  CHECK(probe({makeLeaf(ca)}, 2min).empty());
  CHECK(probe({makeLeaf(ca)}, 4min).empty());
}

TEST_CASE_METHOD(ProbedPod, "a leaf that callers refuse gets no grace") {
  SECTION("of another CA") { CHECK(probe({makeLeaf(makeCa())}, 0s) == "ServerUntrusted"); }
  SECTION("for another name") { CHECK(probe({makeLeaf(ca, {"other.shop.svc"})}, 0s) == "ServerUntrusted"); }
  SECTION("expired") { CHECK(probe({old}, 0s, epoch + 101h) == "ServerUntrusted"); }
  CHECK(faulty());
}

TEST_CASE_METHOD(ProbedPod, "a chain is remembered through failed handshakes, until its endpoint goes") {
  CHECK(probe({old}, 0s).empty());
  CHECK(probe({}, 1min).empty());
  CHECK(probe({}, 4min) == "ServerUnreachable");
  REQUIRE(results.views().size() == 1);
  CHECK(results.views().front().chain.front().fingerprint() == old.fingerprint());
  CHECK(results.record({}, expected, epoch, {}).empty());
  CHECK(results.views().empty());
}

TEST_CASE("a probe gives 20 short warnings in 10 minutes, and says when it drops the rest") {
  WarningBudget budget;
  std::vector<std::string> admitted;
  for (Duration time = 0s; time < 10min; time += 1s) {
    if (const auto message = budget.admit(std::string(5000, 'x'), MonotonicTime(time))) {
      admitted.push_back(*message);
    }
  }
  REQUIRE(admitted.size() == 20);
  CHECK(admitted.back().size() < 1024);
  CHECK_THAT(admitted.back(), Mentions("dropped"));
  CHECK(budget.admit("again", MonotonicTime(10min)).value_or("") == "again");
}

TEST_CASE("the probe timing follows the interval and the renewal window") {
  const auto [window, interval, fastInterval, grace] = GENERATE(table<Duration, Duration, Duration, Duration>(
      {{1200h, 60s, 5s, 3min}, {1200h, 10s, 2500ms, 3min}, {1200h, 1s, 250ms, 3s}, {8s, 60s, 1s, 4s}}));
  const auto timing = ProbeTiming::of({{.renewBefore = window}}, interval);
  CHECK(timing.fastInterval.count() == fastInterval.count());
  CHECK(timing.grace.count() == grace.count());
}

TEST_CASE("each kind of target gives the port that it calls") {
  const auto [resource, text, port] = GENERATE(table<kube::Resource, std::string, std::uint16_t>({
      {kube::resources::mutatingWebhookConfiguration,
       R"({"webhooks":[{"clientConfig":{"service":{"name":"other","namespace":"shop","port":1}}},
                       {"clientConfig":{"service":{"name":"hook","namespace":"shop","port":2}}}]})",
       2},
      {kube::resources::customResourceDefinition,
       R"({"spec":{"conversion":{"strategy":"Webhook","webhook":{"clientConfig":{"service":{"name":"hook","namespace":"shop"}}}}}})",
       443},
      {kube::resources::apiService, R"({"spec":{"service":{"name":"hook","namespace":"shop","port":3}}})", 3},
  }));
  const auto configs = targets::readClientConfigs(resource, valueOf(parseJson(text)));
  CHECK(tlsprobe::portsCalledBy(configs, {kube::resources::service, "shop", "hook"}) == std::vector{port});
}

TEST_CASE("a probe request gives its collection, or what is wrong with it") {
  const auto [text, outcome] = GENERATE(table<std::string, std::string>({
      {"{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}", "/api/v1/namespaces/shop/configmaps"},
      {"{apiVersion: a.io/v2, kind: Policy, metadata: {name: a, namespace: b}}", "/apis/a.io/v2/namespaces/b/policies"},
      {"{apiVersion: a.io/v1, kind: Gateway, metadata: {generateName: a}}", "/gateways"},
      {"{apiVersion: a.io/v1, kind: Ingress, metadata: {name: a}}", "/ingresses"},
      {"{apiVersion: v1, kind: Namespace, metadata: {name: a}}", "/api/v1/namespaces"},
      {"{apiVersion: ../v1, kind: Pod, metadata: {name: a}}", "not a Kubernetes object"},
      {"{apiVersion: v1, kind: Pod, metadata: 7}", "has no name"},
      {"{apiVersion: v1, kind: Pod, metadata: {name: a, namespace: 7}}", "put it in quotes"},
      {"", "not a Kubernetes object"},
  }));
  const auto request = parseProbeRequest(text, "shop");
  CHECK_THAT(request ? request->resource.path(request->ns) : request.error().message, Mentions(outcome));
}

TEST_CASE("only a webhook that cannot be called counts as a failure") {
  CHECK(outcomeOf({500, "InternalError", "failed calling webhook \"a\": x509"}) == CallOutcome::Failed);
  CHECK(outcomeOf({400, "", "admission webhook \"a\" denied the request: no"}) == CallOutcome::Passed);
  CHECK(outcomeOf({409, "AlreadyExists", "it exists"}) == CallOutcome::Passed);
  CHECK(outcomeOf({403, "Forbidden", "cannot create"}) == CallOutcome::Unknown);
}

} // namespace
} // namespace certkeeper::controllers
