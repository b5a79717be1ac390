#include "controllers/registration/manifest.hpp"

#include "api/settings.hpp"
#include "base/text.hpp"
#include "support/certificates.hpp"

namespace certkeeper::controllers {
namespace {

using namespace pki::fixtures;

const std::string head = "apiVersion: admissionregistration.k8s.io/v1\nkind: MutatingWebhookConfiguration\n";
const std::string sample = head + R"(metadata: {name: hook, resourceVersion: "7", uid: x, labels: {a: b}}
webhooks:
- {name: ours, clientConfig: {service: {name: hook, path: /mutate}, caBundle: Cg==}}
- {name: theirs, clientConfig: {service: {name: other, namespace: shop}}}
)";

const Json& clientOf(const Json& object, std::size_t index) {
  return object.at("webhooks").at(index).at("clientConfig");
}

TEST_CASE("a manifest that cannot be registered says why") {
  const auto [text, complaint] = GENERATE(table<std::string, std::string>({
      {"", "holds no ValidatingWebhookConfiguration"},
      {"kind: Service", "holds no ValidatingWebhookConfiguration"},
      {"[1, 2]", "without a kind"},
      {sample + "---\n" + sample, "twice"},
      {head + "metadata: {name: ../x}", "has the name"},
      {head + "metadata: {name: a}\nwebhooks: 7", "has no webhooks"},
      {head + "metadata: {name: a}\nwebhooks: [7]", "calls nothing"},
      {"{apiVersion: v1beta1, kind: MutatingWebhookConfiguration, metadata: {name: a}}", "apiVersion"},
  }));
  CHECK_THAT(errorOf(parseManifest(text, "shop")), Mentions(complaint));
}

TEST_CASE("a field of the wrong type is refused, and never read as absent") {
  const auto [client, complaint] = GENERATE(table<std::string, std::string>({
      {R"({service: {name: a, port: "9443"}})", R"(port is "9443", but must be a number)"},
      {"{service: {name: a, port: 65979}}", "port is 65979"},
      {"{service: {name: a, port: 0}}", "port is 0"},
      {"{service: {name: a, port: 443.5}}", "port is 443.5"},
      {"{service: {name: a, Port: 9443}}", "is not a field"},
      {"{service: {name: a}, port: 9443}", "is not a field"},
      {"{service: {name: a, namespace: 2024}}", "namespace is 2024, but must be a string"},
      {"{service: {name: a, path: [x]}}", "path is"},
      {"{service: {name: a}, caBundle: true}", "caBundle is true"},
      {"{service: a, url: 'https://a'}", "service is"},
  }));
  const auto text = head + "metadata: {name: a}\nwebhooks: [{name: w, clientConfig: " + client + "}]";
  CHECK_THAT(errorOf(parseManifest(text, "shop")), Mentions(complaint));
}

TEST_CASE("a null field is absent, and metadata has its types too") {
  const std::string webhooks = "webhooks: [{name: w, clientConfig: {service: {name: a, port: null}, caBundle: null}}]";
  CHECK(parseManifest(head + "metadata: {name: a, labels: null}\n" + webhooks, "shop").has_value());
  CHECK_THAT(errorOf(parseManifest(head + "metadata: {name: a, annotations: [b]}\n" + webhooks, "shop")),
             Mentions("annotations is"));
}

TEST_CASE("a body adds our roots to our webhooks, and takes nothing from a live bundle") {
  const auto spec = valueOf(api::resolve({.service = "hook"}, "shop"));
  const auto configuration = valueOf(parseManifest(sample, "shop")).configurations.at(0);
  const auto ours = makeCa().certificate;
  const auto earlier = makeCa().certificate;

  auto live = registrationBody(configuration, spec, {earlier}, {});
  CHECK(dumpJson(live["metadata"]) == R"({"labels":{"a":"b"},"name":"hook"})");
  CHECK(clientOf(live, 0).at("caBundle") == encodeBase64(earlier.pem()));
  CHECK_FALSE(clientOf(live, 1).contains("caBundle"));

  live["metadata"]["resourceVersion"] = "9";
  live["webhooks"][1]["clientConfig"]["caBundle"] = encodeBase64(earlier.pem());
  const auto patch = registrationBody(configuration, spec, {ours}, live);
  CHECK(kube::resourceVersionOf(patch) == "9");
  CHECK(clientOf(patch, 0).at("caBundle") == encodeBase64(ours.pem() + earlier.pem()));
  CHECK(clientOf(patch, 1) == clientOf(live, 1));
  CHECK(registrationBody(configuration, spec, {earlier, ours}, patch) == patch);
}

TEST_CASE("an address replaces our Service, or all if none is ours") {
  const auto [service, both] = GENERATE(table<std::string, bool>({{"hook", false}, {"", true}, {"third", true}}));
  auto manifest = valueOf(parseManifest(sample, "shop"));
  redirect(manifest, valueOf(parseServerAddress("[FD00::0:1]:9443")), service);
  const auto& object = manifest.configurations.at(0).object;
  CHECK(clientOf(object, 0).at("url") == "https://[fd00::1]:9443/mutate");
  CHECK_FALSE(clientOf(object, 0).contains("service"));
  CHECK(clientOf(object, 1).contains("url") == both);
}

TEST_CASE("addresses and timeouts are checked") {
  for (const auto* text : {"", "laptop", ":9443", "a:0", "a:65536", "0.0.0.0:1", "*.a.io:1", "https://a:1", "a/b:1"}) {
    CAPTURE(text);
    CHECK(parseServerAddress(text).has_error());
  }
  for (const auto* text : {"0", "31", "1500ms", "1m", "soon"}) {
    CAPTURE(text);
    CHECK(parseWebhookTimeout(text).has_error());
  }
  CHECK(valueOf(parseWebhookTimeout("30")) == 30);
  CHECK(valueOf(parseWebhookTimeout("1s")) == 1);
}

} // namespace
} // namespace certkeeper::controllers
