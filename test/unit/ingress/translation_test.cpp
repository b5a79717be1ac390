#include "controllers/ingress/translation.hpp"

#include "support/catch.hpp"

namespace certkeeper::controllers::ingress {
namespace {

using IngressOptions = std::map<std::string, std::string>;

Json shopIngress(const IngressOptions& options,
                 std::string_view tls = R"([{"secretName": "web", "hosts": ["a.test"]}])") {
  Json object{{"metadata", {{"name", "shop"}, {"uid", "1"}}}, {"spec", {{"tls", Json::parse(tls)}}}};
  for (const auto& [name, value] : options) {
    object["metadata"]["annotations"]["cert-manager.io/" + name] = value;
  }
  return object;
}

Request requestOfIngress(const Json& object) { return readIngress(object).value_or(Request()); }

Json certificateOfIngress(const Json& object) {
  auto change = changeFor(requestOfIngress(object), "web", nullptr);
  REQUIRE(change.verb == Change::Verb::Create);
  change.body["metadata"]["resourceVersion"] = "7";
  return change.body;
}

Change changeToStored(const Json& object, const Json& stored) {
  const auto owned = readOwnedCertificate(stored).value_or(OwnedCertificate());
  REQUIRE(owned.ingressUid == "1");
  return changeFor(requestOfIngress(object), "web", &owned);
}

} // namespace

TEST_CASE("an Ingress that names no issuer, or is being deleted, is not kept") {
  CHECK_FALSE(readIngress(shopIngress({})));
  CHECK_FALSE(readIngress(shopIngress({{"issuer", ""}, {"duration", "1h"}})));
  auto deleted = shopIngress({{"issuer", "ca"}});
  deleted["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z";
  CHECK_FALSE(readIngress(deleted));
}

TEST_CASE("an Ingress's Certificate has its hosts and labels, and cert-manager's defaults") {
  auto object =
      shopIngress({{"cluster-issuer", "ca"}}, R"([{"secretName": "web", "hosts": ["*.a.test", "10.0.0.1"]}])");
  object["metadata"]["labels"] = {{"team", "shop"}, {"applyset.kubernetes.io/part-of", "set"}};
  CHECK(certificateOfIngress(object) == Json::parse(R"({
    "metadata": {"labels": {"team": "shop"}, "resourceVersion": "7", "ownerReferences": [
      {"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "name": "shop", "uid": "1", "controller": true}]},
    "spec": {"secretName": "web", "dnsNames": ["*.a.test"], "ipAddresses": ["10.0.0.1"],
      "issuerRef": {"name": "ca", "kind": "ClusterIssuer", "group": "cert-manager.io"},
      "usages": ["digital signature", "key encipherment"]}})"));
}

TEST_CASE("every option of an Ingress reaches the Certificate, and leaves it again") {
  const auto object = shopIngress({{"issuer", "pca"},
                                   {"issuer-kind", "PrivateCa"},
                                   {"issuer-group", "ca.test"},
                                   {"common-name", "Shop"},
                                   {"alt-names", "b.test, a.test"},
                                   {"ip-sans", "fd00::1"},
                                   {"email-sans", "a@a.test,b@a.test"},
                                   {"subject-organizations", R"("Shop, Inc.","The ""Mall""")"},
                                   {"subject-organizationalunits", "web,ops"},
                                   {"subject-countries", "NO"},
                                   {"subject-provinces", "Viken"},
                                   {"subject-localities", "Moss"},
                                   {"subject-postalcodes", "1500"},
                                   {"subject-streetaddresses", "Gata 1"},
                                   {"subject-serialnumber", "42"},
                                   {"duration", "48h"},
                                   {"renew-before", "1h30m"},
                                   {"renew-before-percentage", "25"},
                                   {"usages", "server auth, client auth"},
                                   {"revision-history-limit", "3"},
                                   {"private-key-algorithm", "ECDSA"},
                                   {"private-key-encoding", "PKCS8"},
                                   {"private-key-size", "384"},
                                   {"private-key-rotation-policy", "Never"},
                                   {"secret-template", R"({"labels": {"a": "b"}})"}});
  CHECK(requestOfIngress(object).problems.empty());
  const auto stored = certificateOfIngress(object);
  CHECK(stored["spec"] == Json::parse(R"({
    "secretName": "web", "issuerRef": {"name": "pca", "kind": "PrivateCa", "group": "ca.test"}, "commonName": "Shop",
    "dnsNames": ["a.test", "b.test"], "ipAddresses": ["fd00::1"], "emailAddresses": ["a@a.test", "b@a.test"],
    "subject": {"organizations": ["Shop, Inc.", "The \"Mall\""], "organizationalUnits": ["web", "ops"],
      "countries": ["NO"], "provinces": ["Viken"], "localities": ["Moss"], "postalCodes": ["1500"],
      "streetAddresses": ["Gata 1"], "serialNumber": "42"},
    "duration": "48h", "renewBefore": "1h30m", "renewBeforePercentage": 25, "usages": ["server auth", "client auth"],
    "revisionHistoryLimit": 3, "secretTemplate": {"labels": {"a": "b"}},
    "privateKey": {"algorithm": "ECDSA", "encoding": "PKCS8", "size": 384, "rotationPolicy": "Never"}})"));
  CHECK(changeToStored(object, stored).verb == Change::Verb::None);

  const auto plain = shopIngress({{"issuer", "ca"}});
  CHECK(stored.patch(changeToStored(plain, stored).body) == certificateOfIngress(plain));
}

TEST_CASE("an update of an Ingress's Certificate is guarded, and keeps the user's fields and spellings") {
  auto object = shopIngress({{"issuer", "ca"}, {"duration", "2160h"}});
  auto stored = certificateOfIngress(object);
  stored["spec"]["duration"] = "2160h0m0s";
  stored["spec"]["privateKey"] = Json::object();
  stored["spec"]["keystores"]["jks"]["create"] = true;
  CHECK(changeToStored(object, stored).verb == Change::Verb::None);

  object["spec"]["tls"][0]["hosts"][0] = "b.test";
  CHECK(changeToStored(object, stored).body == Json::parse(R"([
    {"op": "replace", "path": "/spec/dnsNames/0", "value": "b.test"},
    {"op": "replace", "path": "/metadata/resourceVersion", "value": "7"}])"));
}

TEST_CASE("a Certificate goes with its entry in the Ingress") {
  const auto stored = certificateOfIngress(shopIngress({{"issuer", "ca"}}));
  const auto* tls = GENERATE("[]", R"([{"secretName": "other", "hosts": ["a.test"]}])");
  CHECK(changeToStored(shopIngress({{"issuer", "ca"}}, tls), stored).verb == Change::Verb::Delete);
}

TEST_CASE("a mistake in an Ingress is named, and changes no Certificate") {
  const auto stored = certificateOfIngress(shopIngress({{"issuer", "old"}}));
  const std::map<std::string, Json> mistakes{
      {"issuer exclude each other", shopIngress({{"issuer", "a"}, {"cluster-issuer", "b"}}, "[]")},
      {"issuer-kind exclude", shopIngress({{"cluster-issuer", "b"}, {"issuer-kind", "Issuer"}})},
      {R"(duration is "90d")", shopIngress({{"issuer", "a"}, {"duration", "90d"}})},
      {"a Go duration", shopIngress({{"issuer", "a"}, {"renew-before", "soon"}})},
      {"a whole number", shopIngress({{"issuer", "a"}, {"private-key-size", "4294967296"}})},
      {"close the quote", shopIngress({{"issuer", "a"}, {"subject-countries", "\"NO"}})},
      {"JSON such as", shopIngress({{"issuer", "a"}, {"secret-template", R"({"label": {}})"}})},
      {"give it hosts", shopIngress({{"issuer", "a"}}, R"([{"secretName": "web"}])")},
      {"twice", shopIngress({{"issuer", "a"}}, R"([{"secretName": "b", "hosts": ["a"]}, {"secretName": "b"}])")}};
  for (const auto& [cause, object] : mistakes) {
    const auto problems = requestOfIngress(object).problems;
    REQUIRE(problems.size() == 1);
    CHECK_THAT(problems.front(), Catch::Contains(cause));
    CHECK(changeToStored(object, stored).verb == Change::Verb::None);
  }
}

TEST_CASE("an unknown annotation or a bad entry of an Ingress is named, and does not stop the others") {
  const auto request = requestOfIngress(shopIngress({{"issuer", "a"}, {"uri-sans", "b"}},
                                                    R"([{"hosts": ["a"]}, {"secretName": "web", "hosts": ["a"]}])"));
  CHECK(request.problems == std::vector<std::string>{"spec.tls[0] gets no Certificate: give it a valid secretName",
                                                     "these annotations have no effect: cert-manager.io/uri-sans"});
  CHECK(changeFor(request, "web", nullptr).verb == Change::Verb::Create);
}

TEST_CASE("only an Ingress that controls a Certificate owns it") {
  auto stored = certificateOfIngress(shopIngress({{"issuer", "ca"}}));
  stored["metadata"]["ownerReferences"][0].erase(GENERATE("controller", "kind"));
  CHECK_FALSE(readOwnedCertificate(stored));
}

} // namespace certkeeper::controllers::ingress
