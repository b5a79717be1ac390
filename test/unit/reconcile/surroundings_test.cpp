#include "rig.hpp"

namespace certkeeper::reconcile::fixtures {

TEST_CASE_METHOD(Rig, "a leaf that serves no call is replaced without the propagation delay") {
  settings.service = "hok";
  settings.tlsSecret = "hook-tls";
  const bool partlyServed = GENERATE(false, true);
  if (partlyServed) {
    api.edit(hooks, {{"webhooks", {webhook("check"), webhook("other", "hok")}}});
  }
  reconcile();
  settings.service = "hook";
  settings.dnsNames = {"hok.shop.svc"};
  restart();
  reconcile();
  reconcileAfter(2s);
  CHECK(admits(chain()) == !partlyServed);
}

TEST_CASE_METHOD(Rig, "retries get more frequent as the leaf's expiry nears") {
  retry = {500ms, 500ms, 3min};
  settings.tlsValidity = "10m";
  reconcile();
  const auto expiry = chain().front().notAfter();
  refuse(tls, {422, "Invalid", "denied"});
  reconcileAfter(7min);
  int retries = 0;
  for (; loop.now() + 1s < expiry; ++retries) {
    REQUIRE(outcome->kind == runtime::Outcome::Kind::RequeueAfter);
    REQUIRE(outcome->delay <= std::max((expiry - loop.now()) / 10, 250ms));
    reconcileAfter(outcome->delay);
  }
  CHECK(retries < 60);
}

TEST_CASE_METHOD(Rig, "a failed read is retried before the leaf expires") {
  reconcile();
  askForCa("1");
  api.faultFor = [](auto, auto) { return FakeApi::Fault{{503, "ServiceUnavailable", "away"}}; };
  reconcile();
  CHECK(outcome->kind == runtime::Outcome::Kind::Failed);
  CHECK(outcome->deadline == chain().front().notAfter());
}

TEST_CASE_METHOD(Rig, "a refusal is explained from the view that the last conflict left") {
  reconcile();
  const kube::ObjectRef late(hooks.resource, "", "late");
  settings.inject.emplace_back("validatingwebhookconfiguration/late");
  restart();
  reconcile();
  askForCa("1");
  int conflicts = 0;
  api.faultFor = [&](std::string_view verb, const kube::ObjectRef& ref) -> std::optional<FakeApi::Fault> {
    if (verb != "patch" || ref != ca) {
      return std::nullopt;
    }
    api.edit(ca, Json::object());
    if (++conflicts == 4) {
      api.edit(hooks, {{"webhooks", Json::array()}});
      api.set(late, {{"webhooks", {webhook("gate")}}});
    }
    return FakeApi::Fault{{422, "Invalid", R"(admission webhook "gate" denied the request)"}};
  };
  reconcile();
  CHECK_THAT(notice("OwnWebhookRefused"), Mentions("validatingwebhookconfiguration/late"));
}

TEST_CASE_METHOD(Rig, "a ConfigMap whose versions were missed starts the propagation delay again") {
  const kube::ObjectRef map(kube::resources::configMap, "shop", "trust");
  api.set(map, Json::object());
  settings.inject = {"configmap/trust"};
  reconcile();
  askForCa("1");
  reconcile();
  watching = false;
  const auto whole = api.objects.at(map);
  api.edit(map, {{"data", nullptr}});
  loop.advance(2min);
  api.set(map, whole);
  CHECK(reconcile().empty());
  CHECK(reconcileAfter(2min) == "patch hook-tls, patch hook-ca");
}

TEST_CASE_METHOD(Rig, "a shared CA that loses its state annotation stays with its owner") {
  const auto owner = settings;
  reconcile();
  auto borrower = settings;
  borrower.tlsSecret = "second-tls";
  settings = borrower;
  restart();
  CHECK(reconcile() == "create second-tls");

  api.edit(ca, {{"metadata", {{"annotations", nullptr}}}});
  restart();
  CHECK(reconcile().empty());
  settings = owner;
  restart();
  CHECK(reconcile() == "patch hook-ca");
}

TEST_CASE_METHOD(Rig, "many targets take few plans") {
  targetsOptIn = GENERATE(false, true);
  settings.inject.clear();
  for (int count = 0; count < 100; ++count) {
    const kube::ObjectRef map(kube::resources::configMap, targetsOptIn ? "other" : "shop", std::to_string(count));
    api.set(map, Json::object());
    settings.inject.push_back(targets::Name::of(map).text());
  }
  reconcile();
  CHECK(api.writes.size() == 2 + 100);
  CHECK(plans < 10);
}

TEST_CASE_METHOD(Rig, "another namespace's targets make way for a wiped bundle") {
  targetsOptIn = true;
  for (const auto* name : {"a", "b", "c"}) {
    api.set({kube::resources::configMap, "other", name}, Json::object());
    settings.inject.push_back(fmt::format("configmap/other/{}", name));
  }
  api.mutate = [this](const kube::ObjectRef& ref, const Json&) {
    if (ref.name == "a") {
      setBundle("");
    }
  };
  CHECK(reconcile().ends_with("create hook-tls, patch a"));
  CHECK(reconcileAfter(outcome->delay) == "patch hooks, patch b, patch c");
}

TEST_CASE_METHOD(Rig, "both Secrets get the user's labels and annotations") {
  settings.secretLabels = {"team=shop"};
  settings.secretAnnotations = {"example.com/options=a=1,b=2"};
  const auto teamOf = [this](const kube::ObjectRef& ref) {
    return stringAt(api.objects.at(ref), {"metadata", "labels", "team"});
  };
  reconcile();
  CHECK((teamOf(ca) == "shop" && teamOf(tls) == "shop"));
  CHECK(stringAt(api.objects.at(ca), {"metadata", "annotations", "example.com/options"}) == "a=1,b=2");
  CHECK(reconcile().empty());
  const auto leaf = chain();

  SECTION("a removed one comes back") {
    api.edit(ca, {{"metadata", {{"labels", {{"team", nullptr}}}}}});
    CHECK(reconcile() == "patch hook-ca");
    CHECK(teamOf(ca) == "shop");
  }
  SECTION("a newer replica's value is written once, and the older replica leaves it") {
    auto older = std::move(*state);
    settings.secretLabels = {"team=billing"};
    restart();
    CHECK(reconcile() == "patch hook-tls, patch hook-ca");
    state.emplace(std::move(older));
    CHECK(reconcile().empty());
    CHECK((teamOf(ca) == "billing" && teamOf(tls) == "billing"));
  }
  CHECK(chain() == leaf);
}

TEST_CASE_METHOD(Rig, "a policy that changes the value of the user's label has the last word") {
  settings.secretLabels = {"team=shop"};
  api.mutate = [](const kube::ObjectRef&, Json& object) { object["metadata"]["labels"]["team"] = "platform"; };
  reconcile();
  CHECK(state->status()->idle);
  CHECK(reconcileAfter(1min).empty());
}

TEST_CASE_METHOD(Rig, "a CRD's field ownership is given up, and a refusal of that is no problem") {
  const kube::ObjectRef crd(kube::resources::customResourceDefinition, "", "widgets");
  Json object;
  object["metadata"]["managedFields"] = {{{"manager", "helm"}, {"operation", "Apply"}}, {{"manager", "certkeeper"}}};
  object["spec"]["conversion"] = {{"strategy", "Webhook"}, {"webhook", webhook("")}};
  api.set(crd, object);
  settings.inject = {"crd/widgets"};
  CHECK(reconcile() == "create hook-ca, patch widgets, patch widgets, create hook-tls");
  CHECK(itemsAt(api.objects.at(crd), {"metadata", "managedFields"}).size() == 1);

  api.edit(crd, {{"metadata", object["metadata"]}});
  refuse(crd, {422, "Invalid", "only caBundle may change"});
  reconcile();
  CHECK((state->status()->idle && state->status()->targets.front().verdict.inSync));
  CHECK(state->status()->problem() == nullptr);
}

TEST_CASE_METHOD(Rig, "a policy that removes our metadata is named, and causes no hot loop") {
  const std::string kind = GENERATE("labels", "annotations");
  settings.adopt = GENERATE("", "all");
  CAPTURE(kind, settings.adopt);
  api.mutate = [&](const kube::ObjectRef&, Json& object) { object["metadata"].erase(kind); };
  for (int seconds = 0; seconds < 60; ++seconds) {
    reconcileAfter(1s);
  }
  const auto* code = kind == "labels" && settings.adopt.empty() ? "LabelMissing" : "MetadataRemoved";
  CHECK_THAT(notice(code), Mentions(kind == "labels" ? "certkeeper.dev/managed" : "annotation certkeeper.dev/"));
  CHECK(api.attempts < 20);
}

TEST_CASE_METHOD(Rig, "a CA Secret that the user named and that had to be created is reported") {
  settings.caSecret = GENERATE("hook-ca", "compnay-ca");
  reconcile();
  CHECK(std::ranges::count(events, "CaSecretCreated") == (settings.caSecret == "hook-ca" ? 0 : 1));
}

TEST_CASE_METHOD(Rig, "a ServingCertificate's notices name fields, not flags") {
  targetsOptIn = true;
  settings.retireAfter = "1h";
  const auto signer = pki::fixtures::makeCa();
  const auto key = pki::PrivateKey::generate(pki::KeyAlgorithm::EcdsaP256);
  const auto leaf =
      valueOf(pki::issueLeaf(key, signer.certificate, signer.key, {host}, {}, loop.now(), loop.now() + 10h));
  SECTION("of a leaf without its CA, near its end") {
    putSecret(tls, {{"tls.crt", leaf.pem()}, {"tls.key", key.pem()}});
  }
  SECTION("of a leaf without its key") { putSecret(tls, {{"tls.crt", leaf.pem()}}); }
  SECTION("of other data keys") { putSecret(tls, {{"cert", leaf.pem()}, {"key", key.pem()}}); }
  SECTION("of a policy") { refuse(tls, {422, "Invalid", "ValidatingAdmissionPolicy 'team' denied request"}); }
  reconcileAfter(9h + 50min);
  REQUIRE_FALSE(state->status()->notices.empty());
  for (const auto& each : state->status()->notices) {
    CHECK_THAT(each.message, Mentions("spec.") && !Mentions("--"));
  }
}

TEST_CASE("only the authorizer's 403 is blamed on roles") {
  const auto [message, byRbac] = GENERATE(table<std::string, bool>({
      {R"(secrets "a" is forbidden: User "b" cannot patch resource "secrets" in API group "")", true},
      {R"(secrets "denied" is forbidden: User "b" cannot get resource "secrets" in API group "")", true},
      {R"(admission webhook "gate" denied the request: you cannot do that)", false},
      {R"(admission webhook "gate" denied the request: forbidden: User "b" cannot patch this)", false},
      {R"(secrets "a" is forbidden: ValidatingAdmissionPolicy 'p' with binding 'p' denied request: it cannot be)",
       false},
      {R"(secrets "a" is forbidden: exceeded quota: it cannot be raised)", false},
  }));
  CAPTURE(message);
  const auto refusal =
      explainRefusal({kube::resources::secret, "shop", "a"}, {403, "Forbidden", message}, rotation::Dialect::Flags);
  CHECK((refusal.message.find("certkeeper rbac") != std::string::npos) == byRbac);
}

TEST_CASE("bad labels and annotations are refused by name") {
  const auto [pair, cause] = GENERATE(table<std::string, std::string>({{"team", "is not KEY=VALUE"},
                                                                       {"=a", "is not a valid key"},
                                                                       {"a b=c", "is not a valid key"},
                                                                       {"Example.com/a=b", "is not a valid key"},
                                                                       {"certkeeper.dev/managed=false", "reserved"},
                                                                       {"team=a b", "is not a valid label value"}}));
  CHECK_THAT(pki::fixtures::errorOf(api::resolve({.service = "hook", .secretLabels = {pair}}, "shop")),
             Mentions("--secret-label: ") && Mentions(cause));
}

} // namespace certkeeper::reconcile::fixtures
