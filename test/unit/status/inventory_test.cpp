#include "api/certmanager/resources.hpp"
#include "cli/status/render.hpp"
#include "shared_ca_rig.hpp"

namespace certkeeper::status {
namespace {

using namespace rigs;

/// Besides `hook` and `db`, it has one certificate of each other kind, none of them issued.
struct InventoryRig : SharedCaRig {
  InventoryRig() {
    const Json labels{{"team", "web"}};
    declared[web] = {{"metadata", {{"labels", labels}}}, {"spec", {{"service", "web"}}}};
    declared[{kube::resources::service, "shop", "api"}] = {
        {"metadata", {{"labels", labels}, {"annotations", {{api::tlsSecretAnnotation, "api-tls"}}}}}};
    addCertificate("mail", "selfSigned");
    addCertificate("public", "acme");
  }

  void addCertificate(const std::string& certificate, const char* issuerType) {
    declared[{certmanager::issuers, "shop", certificate}]["spec"][issuerType] = Json::object();
    declared[{certmanager::certificates, "shop", certificate}]["spec"] = {
        {"secretName", certificate + "-tls"}, {"commonName", certificate}, {"issuerRef", {{"name", certificate}}}};
  }

  void setStatusOfWeb(const char* ready, Duration lasts) {
    declared[web]["metadata"]["generation"] = 1;
    declared[web]["status"] = {
        {"conditions",
         Json::array({{{"type", "Ready"}, {"status", ready}, {"message", "why"}, {"observedGeneration", 1}}})},
        {"notAfter", formatTime(loop.now() + lasts)},
        {"renewalTime", formatTime(loop.now() + lasts - 24h)},
        {"targets", Json::array({{{"name", "crd/a"}, {"inSync", true}}})}};
  }

  static Names statesIn(const Inventory& inventory) {
    Names states;
    for (const auto& entry : inventory.entries) {
      states.push_back(fmt::format("{} {}", entry.object.text(), name(entry.state)));
    }
    return states;
  }
  Names states(const std::string& selector = "", const InventoryOptions& options = {}) {
    return statesIn(inventoryOf(list(selector), options));
  }

  const kube::ObjectRef web{api::servingCertificates, "shop", "web"};
};

TEST_CASE("a certificate is named as kubectl names objects") {
  const auto [given, read] = GENERATE(table<std::string, std::string>({
      {"secrets/a.b", "secret/a.b"},
      {"svc/a", "service/a"},
      {"scert/a", "servingcertificate/a"},
      {"ServingCertificate.certkeeper.dev/a", "servingcertificate/a"},
      {"cert/a", "certificate/a"},
      {"certificates.v1.cert-manager.io/a", "certificate/a"},
  }));
  CHECK(valueOf(parseObjectName(given)).text() == read);
}

TEST_CASE("a name with a wrong kind, or with none after the kind, is refused") {
  CHECK_FALSE(parseObjectName(GENERATE("shop/a", "certificate.example.com/a", "secret/", "/a", "secret/a/b", "A?"))
                  .has_value());
}

TEST_CASE_METHOD(InventoryRig, "a kind decides between objects of one name") {
  addCertificate("web", "selfSigned");
  declared[{certmanager::certificates, "shop", "web"}]["spec"]["secretName"] = "other";
  CHECK(look("certificate/web").config.spec.tlsSecret == "other");
  CHECK(look("servingcertificate/web").config.spec.tlsSecret == "web-tls");
  CHECK(look("service/db").config.spec.tlsSecret == "db-tls");
  CHECK(look("secret/hook-ca").config.spec.tlsSecret == "hook-tls");
  CHECK_THAT(tryLook("certificate/hook").error().message, Mentions("certificate shop/hook does not exist"));
  CHECK_THAT(tryLook("secret/hook").error().message, Mentions("secret shop/hook does not exist"));
}

TEST_CASE_METHOD(InventoryRig, "the inventory has every kind of certificate, issued or not") {
  CHECK(states() == Names{"service/api NotIssued", "secret/db-tls Valid", "secret/hook-tls Valid",
                          "certificate/mail NotIssued", "servingcertificate/web NotIssued"});
  const auto inventory = inventoryOf(list(), {});
  const auto items = toJson(inventory)["items"];
  CHECK(items[2]["issuer"] == "secret/hook-ca");
  const auto serial = stringAt(items[2], {"serial"});
  CHECK(serial == chain().front().serial());
  CHECK(serial.find_first_not_of("0123456789ABCDEF") == std::string::npos);
  CHECK_FALSE(items[2].contains("error"));
  CHECK(items[2]["keyType"] == "ecdsa-p256");
  CHECK(items[2]["notAfter"] == formatTime(chain().front().notAfter()));
  CHECK(items[3]["issuer"] == "issuer/mail");
  CHECK(items[3]["serial"].is_null());
  CHECK_THAT(renderText(inventory, {}, {}),
             Mentions("renew leaf in 100d") && Mentions("create CA now") && !Mentions("SERIAL"));
  CHECK_THAT(renderText(inventory, {.wide = true}, {}), Mentions(serial) && Mentions(settings.service));
  CHECK_THAT(checkInventory(inventory, {}).error().message, Mentions("(3 of 5): service shop/api"));
}

TEST_CASE_METHOD(InventoryRig, "a selector reads the labels of the object that asks for the certificate") {
  api.edit(tls, {{"metadata", {{"labels", {{"team", "hooks"}}}}}});
  CHECK(states("team=hooks") == Names{"secret/hook-tls Valid"});
  CHECK(checkInventory(inventoryOf(list("team=hooks"), {}), {}));
  CHECK_FALSE(checkInventory(inventoryOf(list("team=typo"), {}), {}));

  declared[{api::servingCertificates, "shop", "api"}] = {{"metadata", {{"labels", {{api::forServiceLabel, "true"}}}}},
                                                         {"spec", {{"service", "api"}}}};
  CHECK(states("team=web") == Names{"service/api NotIssued", "servingcertificate/web NotIssued"});
  CHECK(look("service/api").config.resource == "api");
}

TEST_CASE_METHOD(SharedCaRig, "a selector is not matched against the labels of the wrong object") {
  SECTION("a ServingCertificate has them") {
    declare("db");
    viewer.unlistable = {api::servingCertificates};
  }
  SECTION("a Service has them") {
    declare("db");
    declared[{api::servingCertificates, "shop", "db"}]["metadata"]["labels"][api::forServiceLabel] = "true";
    viewer.unlistable = {kube::resources::service};
  }
  SECTION("a Certificate has them") {
    auto& secret = api.objects.at({kube::resources::secret, "shop", "db-tls"});
    secret["metadata"]["annotations"] = {{"cert-manager.io/certificate-name", "db"}};
    viewer.unlistable = {certmanager::certificates};
  }
  CHECK(list().undecided.empty());
  const auto inventory = inventoryOf(list("env!=prod"), {});
  REQUIRE(inventory.entries.size() == 1);
  CHECK(inventory.entries.front().tlsSecret == "hook-tls");
  CHECK_THAT(join(inventory.notChecked), Mentions("whether the selector matches") && Mentions("shop/db"));
  CHECK_THAT(checkInventory(inventory, {}).error().message,
             Mentions("cannot tell") && Mentions(viewer.unlistable.begin()->plural));
}

TEST_CASE_METHOD(InventoryRig, "a list fails if the API server does") {
  const std::vector<kube::Resource> resources{kube::resources::secret, kube::resources::service,
                                              api::servingCertificates, certmanager::certificates};
  viewer.unlistable = {resources.at(GENERATE(0U, 1U, 2U, 3U))};
  viewer.listError = kube::ApiError(GENERATE(429, 500), "", "overloaded");
  const auto listing = tryList();
  REQUIRE_FALSE(listing.has_value());
  CHECK_THAT(listing.error().message, Mentions("cannot list") && Mentions("overloaded"));
}

TEST_CASE_METHOD(SharedCaRig, "a list needs no CRD") {
  viewer.unlistable = {api::servingCertificates, certmanager::certificates};
  viewer.listError = kube::ApiError(404, "NotFound", "not served");
  CHECK(list("env!=prod").items.size() == 2);
}

TEST_CASE_METHOD(InventoryRig, "two resources that name one Secret are both listed") {
  declare("db");
  declared[{api::servingCertificates, "shop", "copy"}] = {
      {"spec", {{"service", "db"}, {"tlsSecret", "db-tls"}}},
      {"status", {{"conditions", Json::array({{{"type", "Ready"}, {"status", "False"}}})}}}};
  const auto found = states();
  CHECK(Names(found.begin() + 1, found.begin() + 3) ==
        Names{"servingcertificate/db Valid", "servingcertificate/copy Invalid"});
}

TEST_CASE_METHOD(InventoryRig, "a list is sorted, and filtered by expiry") {
  declared.clear();
  settings = {.service = "short", .tlsValidity = "20d"};
  restart();
  reconcile();
  CHECK(states("", {.sortBy = valueOf(parseSortKey("EXPIRES"))}).front() == "secret/short-tls Valid");
  CHECK(states("", {.sortBy = SortKey::Next}).front() == "secret/short-tls Valid");
  CHECK(states("", {.expiringWithin = 20 * 24h}) == Names{"secret/short-tls Valid"});
  const InventoryOptions soon{.expiringWithin = 19 * 24h};
  CHECK(checkInventory(inventoryOf(list(), soon), soon));

  loop.advance(21 * 24h);
  CHECK(states("", {.sortBy = SortKey::State}).front() == "secret/short-tls Expired");
  CHECK_FALSE(checkInventory(inventoryOf(list(), soon), soon));
}

TEST_CASE_METHOD(InventoryRig, "without the right to list Secrets, the resources' status is shown") {
  viewer.unlistable = {kube::resources::secret};
  setStatusOfWeb("True", 48h);
  CHECK(states() == Names{"service/api NotIssued", "certificate/mail NotIssued", "servingcertificate/web Valid"});
  const auto inventory = inventoryOf(list(), {});
  const auto item = toJson(inventory)["items"].back();
  CHECK(item["notAfter"] == formatTime(loop.now() + 48h));
  CHECK(item["targets"][0]["state"] == "InSync");
  CHECK(item["keyType"].is_null());
  CHECK_THAT(renderText(inventory, {}, {}),
             Mentions("secret/web-ca   <unknown>   in 2d") && Mentions("cannot list secrets"));

  std::string expected;
  SECTION("it is not ready") {
    setStatusOfWeb("False", 48h);
    expected = "Invalid";
  }
  SECTION("the spec has changed since") {
    declared[web]["metadata"]["generation"] = 2;
    expected = "Unknown";
  }
  SECTION("the operator warns") {
    declared[web]["status"]["conditions"][0]["message"] = "valid. Warning: crd/b is not annotated";
    CHECK_THAT(renderText(inventoryOf(list(), {}), {}, {}), Mentions("shop/web: crd/b is not annotated"));
    expected = "Warning";
  }
  SECTION("the operator missed the renewal") {
    loop.advance(25h);
    expected = "Warning";
  }
  SECTION("the operator missed the expiry") {
    loop.advance(48h);
    expected = "Expired";
  }
  CHECK(states().back() == "servingcertificate/web " + expected);
}

TEST_CASE_METHOD(SharedCaRig, "a list that can see nothing fails, and is not taken for empty") {
  viewer.mayList = false;
  CHECK_THAT(tryList().error().message, Mentions("cannot list Secrets"));
}

TEST_CASE_METHOD(InventoryRig, "a longer inventory costs no more requests") {
  const auto growTo = [this](int from, int to) {
    for (int number = from; number < to; ++number) {
      const auto service = fmt::format("s{}", number);
      api.set({kube::resources::configMap, "shop", service}, {{"data", Json::object()}});
      settings = {.service = service, .inject = {"configmap/" + service}};
      restart();
      reconcile();
      declared[{api::servingCertificates, "shop", "new-" + service}]["spec"]["service"] = service;
      addCertificate("cm-" + service, "selfSigned");
    }
    REQUIRE(list().items.size() == static_cast<std::size_t>(3 * to + 5));
    return viewer.reads;
  };
  const auto few = growTo(0, 10);
  CHECK(growTo(10, 20) == few);
}

} // namespace
} // namespace certkeeper::status
