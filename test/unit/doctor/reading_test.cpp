#include "async/concurrently.hpp"
#include "base/text.hpp"
#include "cli/doctor/hook.hpp"
#include "cli/doctor/mounts.hpp"
#include "kube/pod.hpp"
#include "support/certificates.hpp"
#include "support/fake_loop.hpp"

using namespace certkeeper;
using namespace certkeeper::doctor;
using namespace certkeeper::pki::fixtures;

TEST_CASE("hooks are read from every kind, and from no object of another shape") {
  const auto admission = hooksOf(kube::resources::mutatingWebhookConfiguration, *parseJson(R"({"webhooks": [
    {"name": "a", "rules": [{}], "failurePolicy": "Ignore", "clientConfig": {"url": "https://[FD00::1]:8443/x"}},
    {"name": "b", "clientConfig": {"service": {"namespace": "shop", "name": "hook"}, "caBundle": "Cg=="}}]})"));
  REQUIRE(admission.size() == 2);
  CHECK(admission[0].destination.text() == "[fd00::1]:8443");
  CHECK(admission[0].impact == Impact::SkipsWebhook);
  CHECK(admission[1].destination.text() == "shop/hook:443");
  CHECK(admission[1].impact == Impact::NeverCalled);
  CHECK(admission[1].bundle == "\n");
  CHECK(admission[1].bundlePath == "/webhooks/1/clientConfig/caBundle");
  for (const auto& resource : hookResources()) {
    for (const auto* text :
         {"7", R"({"webhooks": 1, "spec": {"service": null, "conversion": {"strategy": "None"}}})"}) {
      CHECK(hooksOf(resource, *parseJson(text)).empty());
    }
  }
}

TEST_CASE("the serving Secret is picked from those that a Pod mounts") {
  CHECK(kube::secretsMountedBy(*parseJson(R"({"spec": {"volumes": [{"secret": {"secretName": "a"}}, {"emptyDir": {}},
    {"projected": {"sources": [{"secret": {"name": "b"}}, {"secret": {"name": "../c"}}]}}]}})")) ==
        std::set<std::string>{"a", "b"});

  const auto ca = makeCa();
  const auto leaf = makeLeaf(ca);
  Json secret{{"data", {{"ca", encodeBase64(ca.certificate.pem())}, {"cert", encodeBase64(leaf.pem())}}}};
  CHECK_FALSE(asMountedSecret(secret).has_value());
  secret["data"]["key"] = encodeBase64(ca.key.pem());
  CHECK(asMountedSecret(secret).value().chain == pki::Certificates{leaf});

  const MountedSecret client{"client", {makeLeaf(ca, {"other"})}};
  CHECK(servingSecrets({client, {"server", {leaf}}}, "hook.shop.svc").front().name == "server");
  CHECK(servingSecrets({client}, "hook.shop.svc").size() == 1);
  CHECK(servingSecrets({client, client}, "hook.shop.svc").empty());
}

TEST_CASE("work runs side by side up to its limit") {
  test::FakeLoop loop;
  std::vector<Duration> starts(5, -1s);
  const async::IndexedWork work = [&](std::size_t index) {
    starts[index] = loop.monotonic().time_since_epoch();
    return loop.sleep(1s);
  };
  loop.spawn(async::concurrently(loop, starts.size(), 2, work));
  loop.advance(10s);
  CHECK(starts == std::vector<Duration>{0s, 0s, 1s, 1s, 2s});
}
