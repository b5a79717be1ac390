#include "controllers/mounts/mount_refresher.hpp"

#include "controllers/mounts/pod_annotation.hpp"
#include "support/certificates.hpp"
#include "support/scripted_client.hpp"

namespace certkeeper::controllers {
namespace {

Json podMounting(const std::string& name, const std::vector<std::string>& secretNames, const Json& annotations = {}) {
  Json pod{{"metadata", {{"name", name}, {"annotations", annotations}}}};
  for (const auto& secret : secretNames) {
    pod["spec"]["volumes"].push_back({{"secret", {{"secretName", secret}}}});
  }
  return pod;
}

Json pageOfPods(const std::vector<Json>& pods, const std::string& next = "") {
  return {{"items", pods}, {"metadata", {{"continue", next}}}};
}

struct MountsFixture {
  MountsFixture() { plan.usable = true; }

  void review(const std::string& secret = "a") {
    secrets::Spec spec;
    spec.ns = "shop";
    spec.tlsSecret = secret;
    refresher.review(handles[secret], spec, stored, plan,
                     [this](const runtime::Event& event) { warnings.push_back(event.note); });
  }

  [[nodiscard]] Json current(const std::string& secret) const {
    return {{mountAnnotation(secret), publicDigest(stored.data, {})}};
  }

  [[nodiscard]] bool silentFor(Duration span) {
    loop.advance(span);
    return client.pending("list") + client.pending("patch") == 0;
  }

  test::FakeLoop loop;
  test::ScriptedClient client{loop};
  metrics::Registry registry;
  MountRefresher refresher{loop, client, registry, 1};
  secrets::SecretData stored{.data = {{"tls.crt", pki::fixtures::makeCa().certificate.pem()}}};
  rotation::Plan plan;
  std::map<std::string, MountRefresher::Handle> handles;
  std::vector<std::string> warnings;
};

} // namespace

TEST_CASE("a Pod's annotation follows a Secret's public contents, and never its key") {
  const auto one = pki::fixtures::makeCa();
  const auto two = pki::fixtures::makeCa();
  const secrets::StringMap data{
      {"tls.crt", one.certificate.pem()}, {"ca.crt", one.certificate.pem()}, {"truststore.p12", "a"}};
  const auto changes = [&data](const secrets::StringMap& edit) {
    auto edited = edit;
    edited.insert(data.begin(), data.end());
    return publicDigest(edited, {}) != publicDigest(data, {});
  };
  CHECK(changes({{"tls.crt", two.certificate.pem()}}));
  CHECK(changes({{"ca.crt", two.certificate.pem() + one.certificate.pem()}}));
  CHECK(changes({{"truststore.p12", "b"}}));
  CHECK(changes({{"another-format", ""}}));
  CHECK_FALSE(changes({{"tls.crt", one.certificate.pem() + one.key.pem()}}));
  CHECK(publicDigest({{"tls.key", one.key.pem()}}, {}) == publicDigest({{"tls.key", two.key.pem()}}, {}));
}

TEST_CASE("each Secret has a valid annotation of its own") {
  CHECK(mountAnnotation("hook-tls") == "mounts.certkeeper.dev/hook-tls");
  const std::string stem(252, 'a');
  CHECK(mountAnnotation(stem + 'a') != mountAnnotation(stem + 'b'));
  CHECK(mountAnnotation(stem).size() == mountAnnotation("").size() + 63);
}

TEST_CASE_METHOD(MountsFixture, "each Secret gets its head start, although they share a list") {
  review("a");
  loop.advance(195ms);
  review("b");
  loop.advance(5ms);
  client.answer("list", pageOfPods({podMounting("late", {"b"})}));
  CHECK(silentFor(194ms));
  loop.advance(1ms);
  client.answer("list", pageOfPods({podMounting("late", {"b"})}));
  CHECK(client.answer("patch").path == "/api/v1/namespaces/shop/pods/late");
}

TEST_CASE_METHOD(MountsFixture, "one paged list serves a namespace's Secrets, and a stale Pod is patched once") {
  review("a");
  review("b");
  loop.advance(1s);
  client.answer("list", pageOfPods({podMounting("both", {"a", "b"}), podMounting("other", {"c"})}, "more"));
  const auto second = client.answer("list", pageOfPods({podMounting("fresh", {"a"}, current("a"))}));
  CHECK(stringAt(second.body, {"continue"}) == "more");

  const auto patch = client.answer("patch");
  auto both = current("a");
  both.update(current("b"));
  CHECK(patch.path == "/api/v1/namespaces/shop/pods/both");
  CHECK(patch.body == Json{{"metadata", {{"annotations", both}}}});

  review("a");
  CHECK(silentFor(1h));
}

TEST_CASE_METHOD(MountsFixture, "a Secret that changes during a refresh is refreshed again") {
  review();
  loop.advance(1s);
  client.answer("list", pageOfPods({podMounting("web", {"a"})}));
  stored.data["ca.crt"] = stored.data["tls.crt"];
  review();
  const auto old = client.answer("patch").body["metadata"]["annotations"];

  loop.advance(1s);
  client.answer("list", pageOfPods({podMounting("web", {"a"}, old)}));
  CHECK(client.answer("patch").body["metadata"]["annotations"] == current("a"));
  CHECK(silentFor(1h));
}

TEST_CASE_METHOD(MountsFixture, "a Pod that refuses its annotation is named once, retried, and stops no other") {
  review("a");
  review("b");
  loop.advance(1s);
  client.answer("list", pageOfPods({podMounting("1", {"a"}), podMounting("2", {"a"}), podMounting("3", {"b"})}));
  client.refuse("patch", test::forbidden);
  client.refuse("patch", test::notFound);
  client.answer("patch");

  loop.advance(1s);
  client.answer("list", pageOfPods({podMounting("1", {"a"}), podMounting("new", {"b"})}));
  client.refuse("patch", test::forbidden);
  REQUIRE(warnings.size() == 1);
  CHECK_THAT(warnings.front(), Mentions("secret shop/a") && Mentions("pod shop/1"));

  handles.clear();
  CHECK(silentFor(1h));
}

TEST_CASE_METHOD(MountsFixture, "without the right to patch, one Pod is tried, and the warning has the remedy") {
  review();
  loop.advance(1s);
  client.answer("list", pageOfPods({podMounting("1", {"a"}), podMounting("2", {"a"})}));
  client.refuse("patch", {403, "Forbidden", R"(pods "1" is forbidden: User "us" cannot patch resource "pods")"});
  CHECK(client.pending("patch") == 0);
  REQUIRE(warnings.size() == 1);
  CHECK_THAT(warnings.front(), Mentions("--refresh-mounts"));
}

TEST_CASE_METHOD(MountsFixture, "a leaf that is broken, or not trusted yet, is not hurried to the Pods") {
  plan.usable = GENERATE(false, true);
  plan.leafPropagating = plan.usable;
  review();
  CHECK(silentFor(1h));

  plan.usable = true;
  plan.leafPropagating = false;
  review();
  CHECK_FALSE(silentFor(1s));
}

} // namespace certkeeper::controllers
