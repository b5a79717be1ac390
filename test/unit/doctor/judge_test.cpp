#include "cli/doctor/judge.hpp"

#include "base/text.hpp"
#include "cli/doctor/report.hpp"
#include "support/certificates.hpp"

#include <functional>

using namespace certkeeper;
using namespace certkeeper::doctor;
using namespace certkeeper::pki::fixtures;

namespace {

Pair anotherToolsCa() {
  const auto key = pki::PrivateKey::generate(pki::KeyAlgorithm::EcdsaP256);
  return {key, *pki::issueCa(key, "", epoch, epoch + 1000h)};
}

/// A healthy webhook with one Pod, for a test to change.
struct TestCluster {
  Pair ca = makeCa();
  pki::Certificate leaf = makeLeaf(ca);
  pki::Certificate foreignLeaf = makeLeaf(anotherToolsCa());
  Hook hook{.kind = "ValidatingWebhookConfiguration",
            .name = "shop",
            .webhook = "a.example.com",
            .destination = {.ns = "shop", .service = "hook"},
            .bundle = ca.certificate.pem(),
            .bundlePath = "/webhooks/0/clientConfig/caBundle"};
  Backend backend{.route = Backend::Route::Endpoints,
                  .handshakes = {{{"10.0.0.1", 9443, "hook-0"}, tlsprobe::Handshake::Outcome::Completed, {leaf}}}};
  pki::Certificates systemRoots;
  WallTime now = epoch;

  void serve(const pki::Certificate& certificate) { backend.handshakes.front().chain = {certificate}; }
  void mount(const pki::Certificate& certificate) {
    backend.mounts.secrets = {{"tls", {certificate}, {ca.certificate}}};
  }
  void silence() { backend.handshakes = {{.endpoint = {"10.0.0.1", 9443}, .cause = "timed out"}}; }
  void useUrl() {
    hook.destination = {.host = "hook.shop.svc"};
    backend.route = Backend::Route::Url;
  }

  [[nodiscard]] std::vector<Verdict> verdicts() const {
    return judge({{hook}, {{hook.destination, backend}}, {}, systemRoots, now}, 10h);
  }
  [[nodiscard]] std::string report() const { return renderReport(verdicts(), now, terminal::OutputFormat::Table, {}); }
};

struct Case {
  std::string name;
  std::function<void(TestCluster&)> change;
  /// An exclamation mark follows an error.
  std::string codes;
  std::string printed;
};

} // namespace

TEST_CASE("each state of a hook has its findings") {
  using Route = Backend::Route;
  // clang-format off
  const std::vector<Case> cases{
    {"healthy", [](TestCluster&) {}, "", "4d4h      OK"},
    {"near its end", [](TestCluster& s) { s.now += 91h; }, "ExpiresSoon", "expires in 9h"},
    {"leaf expired", [](TestCluster& s) { s.now += 101h; }, "Expired!", "pod hook-0 (10.0.0.1:9443): certificate"},
    {"bundle expired", [](TestCluster& s) { s.now += 1001h; }, "Expired!", "every CA in caBundle has expired"},
    {"bundle early", [](TestCluster& s) { s.now -= 2h; }, "NotYetValid!", "no CA in caBundle"},
    {"bundle near its end, no server", [](TestCluster& s) { s.now += 995h; s.silence(); }, "ExpiresSoon NotChecked", "longest-lived CA"},
    {"our CA", [](TestCluster& s) { s.serve(s.foreignLeaf); }, "UnknownAuthority!", "status -n shop --ca-secret hook-ca"},
    {"ignored", [](TestCluster& s) { s.serve(s.foreignLeaf); s.hook.impact = Impact::SkipsWebhook; }, "UnknownAuthority!", "pass unreviewed"},
    {"no rules", [](TestCluster& s) { s.serve(s.foreignLeaf); s.hook.impact = Impact::NeverCalled; }, "UnknownAuthority", "no rules"},
    {"stale Pod", [](TestCluster& s) { s.serve(s.foreignLeaf); s.mount(s.leaf); s.backend.mounts.replaceablePods = {"hook-0"}; }, "UnknownAuthority!", "kubectl delete pod -n shop hook-0"},
    {"stale Pod without a controller", [](TestCluster& s) { s.serve(s.foreignLeaf); s.mount(s.leaf); }, "UnknownAuthority!", "service/hook  # then restart"},
    {"renewed, not loaded", [](TestCluster& s) { s.now += 91h; s.mount(makeLeaf(s.ca, {"hook.shop.svc"}, {}, s.now)); }, "ExpiresSoon", "has not loaded it"},
    {"Secret unread", [](TestCluster& s) { s.hook.bundle = "junk"; s.serve(s.foreignLeaf); s.backend.mounts.secretsUnread = true; }, "BadBundle!", "can-i"},
    {"our leaf, bundle lost", [](TestCluster& s) { s.hook.bundle = "junk"; }, "BadBundle!", "status -n shop --ca-secret hook-ca"},
    {"public CA", [](TestCluster& s) { s.hook.bundle = ""; s.useUrl(); const auto ca = anotherToolsCa(); s.serve(makeLeaf(ca)); s.systemRoots = {ca.certificate}; s.now += 91h; }, "ExpiresSoon", "from a public CA"},
    {"many Pods, one finding", [](TestCluster& s) { s.serve(s.foreignLeaf); s.backend.handshakes.resize(5, s.backend.handshakes[0]); }, "UnknownAuthority!", "and 2 more"},
    {"junk", [](TestCluster& s) { s.hook.bundle = "junk"; s.serve(s.foreignLeaf); }, "BadBundle!", "ensure -n shop --service hook --inject"},
    {"junk, CA at hand", [](TestCluster& s) { s.hook.bundle = "junk"; s.mount(s.leaf); }, "BadBundle!", "kubectl patch"},
    {"junk, CA lost", [](TestCluster& s) { s.hook.bundle = "junk"; s.serve(s.foreignLeaf); s.mount(s.foreignLeaf); }, "BadBundle!", "--tls-secret tls --adopt=tls"},
    {"junk, our Secret", [](TestCluster& s) { s.hook.bundle = "junk"; s.mount(s.foreignLeaf); s.backend.mounts.secrets.front().owner = ownerOfSecret(*parseJson(R"({"metadata": {"namespace": "shop", "name": "tls", "labels": {"certkeeper.dev/managed": "true"}}})")); }, "BadBundle!", "status -n shop --tls-secret tls"},
    {"base64 twice", [](TestCluster& s) { s.hook.bundle = encodeBase64(s.hook.bundle); }, "BadBundle!", "in base64 twice"},
    {"partly skipped", [](TestCluster& s) { s.hook.bundle += " " + s.leaf.pem(); }, "BadBundle", "skips 1"},
    {"comments", [](TestCluster& s) { s.hook.bundle += "# ours\n"; }, "", "OK"},
    {"empty", [](TestCluster& s) { s.hook.bundle = ""; }, "BadBundle!", "caBundle is empty"},
    {"empty, system CA", [](TestCluster& s) { s.hook.bundle = ""; s.systemRoots = {s.ca.certificate}; }, "", "OK"},
    {"empty, URL, no roots", [](TestCluster& s) { s.hook.bundle = ""; s.useUrl(); }, "NotChecked", "SSL_CERT_FILE"},
    {"empty, URL, other roots", [](TestCluster& s) { s.hook.bundle = ""; s.useUrl(); s.serve(s.foreignLeaf); s.systemRoots = {s.ca.certificate}; }, "UnknownAuthority!", "--dns-name"},
    {"unverified", [](TestCluster& s) { s.hook.bundle = ""; s.hook.skipsVerification = true; }, "Unverified", "insecureSkipTLSVerify"},
    {"unavailable", [](TestCluster& s) { s.hook.unavailability = "FailedDiscoveryCheck"; }, "Unavailable!", "FailedDiscoveryCheck"},
    {"laptop", [](TestCluster& s) { s.silence(); s.mount(s.leaf); }, "NotChecked", "checked the mounted Secret tls"},
    {"laptop, bad Secret", [](TestCluster& s) { s.silence(); s.mount(s.foreignLeaf); }, "UnknownAuthority! NotChecked", "Secret tls: certificate"},
    {"laptop, no Secret", [](TestCluster& s) { s.silence(); s.backend.mounts.whyNoSecrets = "forbidden"; }, "NotChecked", "instead: forbidden"},
    {"one Pod silent", [](TestCluster& s) { s.backend.handshakes.emplace_back(); }, "Unreachable!", "other endpoints of the Service answer"},
    {"client certificate", [](TestCluster& s) { s.backend.handshakes[0].needsClientCertificate = true; }, "NotChecked", "demands a client"},
    {"client certificate, API", [](TestCluster& s) { s.backend.handshakes[0].needsClientCertificate = true; s.hook.impact = Impact::BreaksApi; }, "", "OK"},
    {"one Pod refuses", [](TestCluster& s) { s.backend.handshakes.push_back({.outcome = tlsprobe::Handshake::Outcome::Refused}); }, "Unreachable!", "describe"},
    {"ClusterIP answers", [](TestCluster& s) { s.backend.route = Route::NoEndpoints; }, "NoEndpoints", "if calls fail"},
    {"nothing answers", [](TestCluster& s) { s.backend.route = Route::NoEndpoints; s.silence(); }, "Unreachable!", "no ready endpoint"},
    {"endpoints forbidden", [](TestCluster& s) { s.backend.route = Route::EndpointsUnreadable; }, "NotChecked", "can-i"},
    {"CRD without Service", [](TestCluster& s) { s.backend = {Route::NoService}; s.hook.kind = "CustomResourceDefinition"; }, "NoService!", "kubectl edit"},
    {"hostile name", [](TestCluster& s) { s.backend = {Route::NoService}; s.hook.bundle = ""; s.hook.destination.service = "$(x)\x1b"; }, "BadBundle! NoService!", "--service '$(x)\\x1b'"},
  };
  // clang-format on
  const TestCluster healthy;
  for (const auto& each : cases) {
    auto cluster = healthy;
    each.change(cluster);
    const auto verdicts = cluster.verdicts();
    std::vector<std::string> codes;
    for (const auto& finding : verdicts.front().findings) {
      codes.push_back(finding.code + (finding.severity == Severity::Error ? "!" : ""));
    }
    INFO(each.name);
    CHECK(join(codes, " ") == each.codes);
    CHECK_THAT(cluster.report(), Mentions(each.printed) && !Mentions("\x1b"));
  }
}

TEST_CASE("a shared CA is named only while somebody is behind in its rotation") {
  using State = status::Member::State;
  TestCluster cluster;
  cluster.serve(cluster.foreignLeaf);
  const auto share = [&cluster](State state) {
    const status::Member owner{.ns = "shop", .tlsSecret = "hook-tls", .owner = true, .state = State::Switched};
    const status::Member other{.ns = "shop", .tlsSecret = "db-tls", .state = state};
    cluster.backend.sharedCa =
        std::make_shared<const status::SharedCa>(status::SharedCa{.secret = "shop/hook-ca", .members = {owner, other}});
  };
  share(State::Behind);
  CHECK_THAT(cluster.report(),
             Mentions("2 certificates share the CA in the Secret shop/hook-ca, and its rotation has not finished; no "
                      "leaf from the new CA has been issued yet for secret shop/db-tls"));
  share(State::Switched);
  CHECK_THAT(cluster.report(), Mentions("UnknownAuthority") && !Mentions("share the CA"));
}

TEST_CASE("findings that share a cause are reported once") {
  TestCluster cluster;
  Survey survey{.time = epoch};
  const auto add = [&](std::string object, int number, const char* service, std::uint16_t port) {
    auto& hook = survey.hooks.emplace_back(cluster.hook);
    hook.name = std::move(object);
    hook.webhook = fmt::format("w{}", number);
    hook.destination = {.ns = "shop", .service = service, .port = port};
    survey.backends[hook.destination] = {Backend::Route::NoService};
  };
  const auto report = [&survey](terminal::OutputFormat format = terminal::OutputFormat::Table) {
    return renderReport(judge(survey, 1h), epoch, format, {});
  };
  for (int number = 0; number < 39; ++number) {
    add("shop", number, "hook", 443);
  }
  add("second", 0, "hook", 8443);

  SECTION("whatever their objects, ports and failure policies") {
    survey.hooks.front().impact = Impact::NeverCalled;
    const auto text = report();
    CHECK_THAT(text, Mentions("(39 webhooks)") && Mentions("0 of 40 healthy; 1 error, 0 warnings\n"));
    CHECK_THAT(text, Mentions("error NoService: 40 webhooks that call the Service shop/hook\n"
                              "  Cause:   the Service shop/hook does not exist\n"
                              "  Affects: validatingwebhookconfiguration/second (w0)\n"
                              "           validatingwebhookconfiguration/shop (w0, w1, w2 and 36 more)\n"
                              "  Effect:  for 1 of them, none for now"));
    CHECK_THAT(text, Mentions("for 39 of them, the API server rejects"));
    const auto document = *parseJson(report(terminal::OutputFormat::Json));
    CHECK(document["findings"].size() == 40);
    REQUIRE(document["groups"].size() == 1);
    CHECK(document["groups"][0]["affected"].size() == 40);
    CHECK(document["groups"][0]["remedies"].size() == 2);
    CHECK(boolAt(document["groups"][0], {"blocking"}));
  }
  SECTION("each port refuses in its own words") {
    for (auto& [destination, backend] : survey.backends) {
      backend = {.route = Backend::Route::NoEndpoints,
                 .handshakes = {{{"10.0.0.1", destination.port}, tlsprobe::Handshake::Outcome::Refused}}};
    }
    CHECK_THAT(report(), Mentions("1 error, 0 warnings"));
  }
  SECTION("the same words about another Service are another finding") {
    add("third", 0, "other", 443);
    for (auto& hook : survey.hooks) {
      hook.bundle = "";
    }
    CHECK_THAT(report(), Mentions("4 errors"));
  }
  SECTION("long lists are cut short") {
    for (int number = 0; number < 8; ++number) {
      add(fmt::format("more-{}", number), 0, "hook", 443);
    }
    CHECK_THAT(report(), Mentions("and 7 more objects") && Mentions("and 7 more commands"));
  }
}

TEST_CASE("a hidden warning is counted, and its webhook is not healthy") {
  TestCluster cluster;
  cluster.now += 91h;
  const auto report = [&cluster](terminal::OutputFormat format) {
    return renderReport(cluster.verdicts(), cluster.now, format, {}, Severity::Error);
  };
  CHECK(report(terminal::OutputFormat::Table) == "0 of 1 healthy; 0 errors, 1 warning (hidden by --severity)\n");
  const auto document = *parseJson(report(terminal::OutputFormat::Json));
  CHECK(document["findings"].empty());
  CHECK(document["groups"].empty());
  CHECK_FALSE(document["examined"][0]["healthy"].get<bool>());
  CHECK(document["unexaminedKinds"].empty());

  auto unlisted = cluster.verdicts();
  unlisted.front().hook.name.clear();
  const auto partial =
      *parseJson(renderReport(unlisted, cluster.now, terminal::OutputFormat::Json, {}, Severity::Error));
  CHECK(partial["unexaminedKinds"] == Json::array({cluster.hook.kind}));

  cluster.backend.handshakes.emplace_back();
  CHECK_THAT(report(terminal::OutputFormat::Table), Mentions("error Unreachable") && !Mentions("warning ExpiresSoon"));
}

TEST_CASE("a repair does not break the webhooks that a filter leaves out") {
  TestCluster cluster;
  cluster.hook.bundle = "junk";
  cluster.serve(makeLeaf(anotherToolsCa(), {"hook.shop.svc", "alias.shop.svc"}));
  Survey survey{.hooks = {cluster.hook, cluster.hook},
                .backends = {{cluster.hook.destination, cluster.backend}},
                .time = epoch,
                .filter = {.objects = {valueOf(parseHookObject("validatingwebhookconfiguration/shop"))}}};
  auto& other = survey.hooks.back();
  other.name = "other";
  const auto remedyIfOtherCalls = [&](const char* service) {
    other.destination.service = service;
    survey.backends.try_emplace(other.destination, Backend{.skipped = true});
    const auto verdicts = judge(survey, 1h);
    REQUIRE(verdicts.size() == 1);
    return verdicts.front().findings.at(0).remedy;
  };
  CHECK_THAT(remedyIfOtherCalls("hook"), Mentions("--inject validatingwebhookconfiguration/other"));
  CHECK_THAT(remedyIfOtherCalls("alias"), Mentions("certkeeper doctor  # without filters"));
  CHECK_THAT(remedyIfOtherCalls("unrelated"), Mentions("certkeeper ensure") && !Mentions("/other"));
}

TEST_CASE("a kind that may not be listed is never called healthy") {
  const auto verdicts = judge({.unreadableKinds = {{"APIService", "forbidden"}}}, 1h);
  CHECK_THAT(renderReport(verdicts, epoch, terminal::OutputFormat::Table, {}),
             Mentions("apiservice/*") && Mentions("0 of 1 healthy; 0 errors, 1 warning\n"));
  CHECK(renderReport({}, epoch, terminal::OutputFormat::Json, {}) ==
        "{\n  \"examined\": [],\n  \"findings\": [],\n  \"groups\": [],\n  \"unexaminedKinds\": []\n}\n");
}
