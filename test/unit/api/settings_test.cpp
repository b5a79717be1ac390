#include "support/facts.hpp"

#include <nlohmann/json.hpp>

using namespace certkeeper;
using namespace certkeeper::rotation;
using namespace certkeeper::rotation::fixtures;

TEST_CASE("a Service's name is enough") {
  const auto spec = *resolve({.service = " Hook "}, "shop");
  CHECK(spec.dnsNames == std::vector<std::string>{"hook.shop.svc", "hook", "hook.shop", "hook.shop.svc.cluster.local"});
  CHECK((spec.caSecret == "hook-ca" && spec.tlsSecret == "hook-tls"));
  CHECK((spec.caValidity == 365 * day && spec.caRenewBefore == 365 * day / 3));
  CHECK((spec.tlsValidity == 150 * day && spec.renewBefore == 50 * day));
  CHECK((spec.propagationDelay == 2min && !spec.retireAfter && !spec.keyAlgorithm));
  CHECK(resolve({.service = "hook", .tlsValidity = "12s"}, "shop")->propagationDelay == 1s);
}

TEST_CASE("names are normalised, and served as Go matches them") {
  const auto spec = *resolve(
      {.dnsNames = {"A.example.", "a.example", "*.b.example"}, .ips = {"::0001"}, .tlsSecret = "x-tls"}, "shop");
  CHECK(spec.dnsNames == std::vector<std::string>{"a.example", "*.b.example"});
  CHECK(spec.caSecret == "x-ca");
  for (const auto* host : {"A.EXAMPLE.", "c.b.example", "[::1]"}) {
    CHECK(spec.serves(host));
  }
  for (const auto* host : {"", "b.example", "d.c.b.example", "127.0.0.1"}) {
    CHECK_FALSE(spec.serves(host));
  }
}

TEST_CASE("an impossible setting is refused by its name") {
  const std::vector<std::pair<Settings, std::string>> rows{
      {{}, "--service: the certificate has no name"},
      {{.service = "hook.shop"}, "--service: "},
      {{.dnsNames = {"a.example"}}, "--tls-secret: "},
      {{.service = "a", .dnsNames = {"a b"}}, "--dns-name: "},
      {{.service = "a", .dnsNames = std::vector<std::string>(257, "a")}, "at most 256"},
      {{.service = "a", .ips = {"1.2.3"}}, "--ip: "},
      {{.service = "a", .caSecret = "a-tls"}, "--ca-secret: "},
      {{.service = "a", .inject = {"pod/a"}}, "--inject: "},
      {{.service = "a", .caValidity = "100d"}, "--tls-validity: 150d is longer than --ca-validity"},
      {{.service = "a", .tlsValidity = "1s"}, "--tls-validity: must be at least 2s"},
      {{.service = "a", .tlsValidity = "soon"}, "--tls-validity: "},
      {{.service = "a", .renewBefore = "150d"}, "--renew-before: "},
      {{.service = "a", .caRenewBefore = "0s"}, "--ca-renew-before: "},
      {{.service = "a", .keyAlgorithm = "dsa"}, "--key-algorithm: "},
      {{.service = "a", .propagationDelay = "50d"}, "--propagation-delay: "},
      {{.service = "a", .retireAfter = "-1s"}, "--retire-after: "},
      {{.service = "a", .adopt = "some"}, "--adopt: "},
      {{.service = "a", .secretKeys = "cert=tls.key"}, "--secret-keys: "},
      {{.service = "a", .secretKeys = "cert=../x"}, "--secret-keys: "},
      {{.service = "a", .secretKeys = "key=key.der", .combinedPem = true}, "reserved for another output format"},
      {{.service = "a", .usages = {"peer"}}, "--usage: "},
      {{.service = "a", .inject = {"crd/a.b"}, .usages = {"client"}}, "needs a server certificate"},
      {{.tlsSecret = "a", .usages = {"client"}}, "--common-name: the certificate has no name"},
      {{.tlsSecret = "a", .commonName = "a"}, "--service: the certificate has no name"},
      {{.service = "a", .commonName = std::string(65, 'a')}, "--common-name: "},
      {{.service = "a", .organizations = {"a\tb"}}, "--organization: "},
      {{.service = "a", .organizations = std::vector<std::string>(65, "a")}, "at most 64"},
      {{.service = "a", .uris = {"example.org/web"}}, "--uri: "},
      {{.service = "a", .uris = {"spiffe://a b/c"}}, "--uri: "},
      {{.service = "a", .caPermittedNames = {"*.svc"}}, "--ca-permitted-name: \"*.svc\" is not a domain"},
      {{.service = "a", .caPermittedNames = {"svc", "local"}}, "exclude \"a, a.shop\" (permitted: local, svc)"},
      {{.service = "a", .caExcludedNames = {"10.0.0.0/33"}}, "is not an IP range"},
      {{.service = "a", .externalCa = true, .caExcludedNames = {"b"}}, "cannot put name constraints on the CA"},
      {{.service = "a", .pkcs12PasswordSecret = "a/b/c"}, "--pkcs12-password-secret: "},
      {{.service = "a", .pkcs12Profile = "legacy"}, "requires --pkcs12-password-secret"},
  };
  for (const auto& [settings, expected] : rows) {
    const auto spec = resolve(settings, "shop");
    CHECK_THAT(spec ? "accepted" : spec.error().message, Mentions(expected));
  }
  CHECK_THAT(resolve({.service = "a", .dnsNames = {"a b"}}, "shop", Dialect::Resource).error().message,
             Mentions("spec.dnsNames: "));
}

TEST_CASE("a target is named as kubectl would name it") {
  const std::vector<std::pair<std::string, std::string>> rows{
      {"ValidatingWebhookConfiguration/a", "validatingwebhookconfiguration/a"},
      {"mutatingwebhookconfigurations.v1.admissionregistration.k8s.io/a", "mutatingwebhookconfiguration/a"},
      {"customresourcedefinition.apiextensions.k8s.io/a.b", "crd/a.b"},
      {"crds/a.b", "crd/a.b"},
      {"apiservices/v1.a", "apiservice/v1.a"},
      {"cm/a", "configmap/shop/a"},
      {"configmap/other/a", "configmap/other/a"},
  };
  for (const auto& [text, expected] : rows) {
    const auto target = targets::parseName(text, "shop");
    CHECK((target ? target->text() : target.error().message) == expected);
  }
  for (const auto* text :
       {"", "crd", "crd/", "/a", "crd//a", "crd/ns/a", "crd/A", "crd/..", "crd.apps/a", "s/a", "cm/a.b/c"}) {
    CAPTURE(text);
    CHECK(targets::parseName(text, "shop").has_error());
  }
}

TEST_CASE("settings survive their JSON form, and any other JSON reads as empty") {
  const Settings settings{
      "a", "b", {"c"}, {"d"}, "e", "f", {"g"}, "h", "i", "j", "k", "l", "m", "n", "o", "ca=r,cert=p,key=q", true, true};
  CHECK(settingsFromJson(toJson(settings)) == settings);
  for (const auto* text :
       {"7", "[[]]", R"({"service":1,"dnsNames":"a","ips":{"a":"b"},"probe":"yes","secretKeys":[]})"}) {
    CHECK(settingsFromJson(nlohmann::json::parse(text)) == Settings());
  }
}
