#include "api/ca_grant.hpp"

#include "api/settings.hpp"
#include "support/catch.hpp"
#include "support/result_value.hpp"

namespace certkeeper::api {
namespace {

pki::Profile leafWithName(const std::string& name) { return {.names = {.dnsNames = {name}}}; }
pki::Profile leafWithAddress(const std::string& address) { return {.names = {.ipAddresses = {address}}}; }
pki::Profile leafWithUri(const std::string& uri) { return {.names = {.uris = {uri}}}; }
pki::Profile leafOfUser(const std::string& name) { return {.subject = pki::makeSubject({.commonName = name})}; }
pki::Profile leafInGroup(const std::string& name) { return {.subject = pki::makeSubject({.organizations = {name}})}; }

std::string verdictOfGrant(const CaGrant& grant, const pki::Profile& leaf, const std::string& ns = "shop") {
  const auto checked = checkIdentities(grant, {ns, "cluster.local"}, leaf);
  return checked ? "allowed" : checked.error().message;
}

pki::Profile leafUnderForeignCa(Settings settings, const std::string& ns) {
  settings.caNamespace = "pki";
  return resolve(settings, ns).value().profile();
}

} // namespace

TEST_CASE("a namespace gets its own identities from a shared CA") {
  for (const auto& leaf :
       {leafWithName("api.shop.svc"), leafWithName("*.shop.svc"), leafWithName("db-0.db.shop.svc.cluster.local"),
        leafWithName("*.db.shop.svc"), leafWithUri("spiffe://cluster.local/ns/shop/sa/api"), leafOfUser("api.shop.svc"),
        leafUnderForeignCa({.service = "api"}, "shop")}) {
    CHECK(verdictOfGrant({}, leaf) == "allowed");
  }
}

TEST_CASE("a shared CA refuses what may be another's identity, and names the rule") {
  for (const auto* name : {"api", "api.shop", "kubernetes.default.svc", "shop.svc", "*.svc", "*.svc.cluster.local",
                           "api.myshop.svc", "api.shop.svc.example.com", "shop.svc.pki.svc"}) {
    CHECK_THAT(verdictOfGrant({}, leafWithName(name)), Mentions(name) && Mentions("allowed-dns-names"));
  }
  for (const std::string path : {"pki/sa/api", "shop-2/sa/api", "shop/sa/../../pki/sa/api", "shop/sa/..",
                                 "shop/sa/a%2F..%2Fb", "shop/sa/a?b", "shop"}) {
    CHECK_THAT(verdictOfGrant({}, leafWithUri("spiffe://cluster.local/ns/" + path)), Mentions("allowed-uris"));
  }
  CHECK_THAT(verdictOfGrant({}, leafWithUri("spiffe://example.com/ns/shop/sa/api")), Mentions("allowed-uris"));
  for (const auto* user : {"admin", "system:node:a.shop.svc", "api.pki.svc", "certkeeper server"}) {
    CHECK_THAT(verdictOfGrant({}, leafOfUser(user)), Mentions("allowed-common-names"));
  }
  for (const auto* group : {"system:masters", "certkeeper"}) {
    CHECK_THAT(verdictOfGrant({.fromSpec = true}, leafInGroup(group)), Mentions("spec.shareCa.allowedOrganizations"));
  }
  CHECK_THAT(verdictOfGrant({}, leafWithAddress("10.96.0.1")), Mentions("allowed-ip-ranges"));
  CHECK_THAT(verdictOfGrant({}, {.isCa = true}), Mentions("may not be a CA"));
  CHECK_THAT(verdictOfGrant({}, {.subject = pki::makeSubject({.organizationalUnits = {"a"}})}), Mentions("attribute"));
}

TEST_CASE("a Service has no short names under another namespace's CA, and no domain of its own choice") {
  CHECK(leafUnderForeignCa({.service = "example"}, "com").names.dnsNames ==
        std::vector<std::string>{"example.com.svc", "example.com.svc.cluster.local"});
  CHECK(leafUnderForeignCa({.service = "api"}, "pki").names.dnsNames.size() == 4);
  CHECK_THAT(verdictOfGrant({}, leafUnderForeignCa({.service = "api", .clusterDomain = "example.com"}, "shop")),
             Mentions("api.shop.svc.example.com"));
}

TEST_CASE("the owner of a CA can allow more, for each namespace apart") {
  const auto grant = caGrantIn({{secrets::allowedDnsNamesAnnotation, "*.{namespace}.Example.com, api"},
                                {secrets::allowedIpRangesAnnotation, "10.1.0.0/16,fd00::/8"},
                                {secrets::allowedCommonNamesAnnotation, "system:serviceaccount:{namespace}:*"},
                                {secrets::allowedOrganizationsAnnotation, "tenants"},
                                {secrets::allowedUrisAnnotation, "spiffe://*.example.com/{namespace}/*,urn:a%20b"}})
                         .value();
  for (const auto& leaf : {leafWithName("api"), leafWithAddress("10.1.255.1"), leafWithAddress("fd12::1"),
                           leafInGroup("tenants"), leafWithUri("urn:a%20b")}) {
    CHECK(verdictOfGrant(grant, leaf) == "allowed");
  }
  for (const auto& leaf :
       {leafWithName("a.b.shop.example.com"), leafWithName("*.shop.example.com"),
        leafOfUser("system:serviceaccount:shop:api"), leafWithUri("spiffe://a.example.com/shop/b")}) {
    CHECK(verdictOfGrant(grant, leaf) == "allowed");
    CHECK(verdictOfGrant(grant, leaf, "billing") != "allowed");
  }
  for (const auto& leaf :
       {leafWithName("*.example.com"), leafWithAddress("10.2.0.1"), leafWithAddress("a01::1"),
        leafInGroup(std::string("tenants\0x", 9)), leafWithUri("spiffe://b.org#.example.com/shop/b")}) {
    CHECK(verdictOfGrant(grant, leaf) != "allowed");
  }
}

TEST_CASE("a grant admits only the namespaces that it names or selects") {
  const kube::Labels inMesh{{"mesh", "true"}};
  const kube::Labels none;
  const auto annotated =
      caGrantIn({{secrets::shareWithAnnotation, "shop, team-*"}, {secrets::shareSelectorAnnotation, "mesh"}}).value();
  CHECK((annotated.admits("shop", nullptr) && annotated.admits("team-a", &none) && annotated.admits("a", &inMesh)));
  CHECK_FALSE((annotated.admits("shop-2", &none) || annotated.admits("a", nullptr)));
  CHECK_FALSE(caGrantIn({{secrets::shareSelectorAnnotation, " "}}).value().admits("shop", &none));
  CHECK_FALSE(caGrantIn({{secrets::shareSelectorAnnotation, "!legacy"}}).value().admits("shop", nullptr));
  CHECK(readCaGrant(parseJson(R"({"namespaceSelector": {}})").value()).value().admits("shop", &none));
  CHECK_FALSE(readCaGrant(parseJson(R"({"namespaces": []})").value()).value().admits("shop", &none));
}

TEST_CASE("a mistake in a grant is named") {
  for (const auto& [key, value] : secrets::StringMap{{secrets::shareSelectorAnnotation, "a b"},
                                                     {secrets::allowedIpRangesAnnotation, "10.0.0.1"},
                                                     {secrets::allowedUrisAnnotation, std::string(513, 'a')}}) {
    const auto grant = caGrantIn({{key, value}});
    CHECK_THAT(grant ? "accepted" : grant.error().message, Mentions(key));
  }
}

} // namespace certkeeper::api
