#include "cli/doctor/filter.hpp"

#include "support/certificates.hpp"

namespace certkeeper::doctor {

TEST_CASE("doctor takes kubectl's spellings of the kinds that call a server, and no other kind") {
  for (const auto* text : {"crd/a.b", "crds/a.b", "CustomResourceDefinition/a.b",
                           "customresourcedefinitions.v1.apiextensions.k8s.io/a.b"}) {
    CHECK(pki::fixtures::valueOf(parseHookObject(text)).text() == "crd/a.b");
  }
  for (const auto* text : {"", "crd", "crd/", "crd/a/b", "crd/A", "configmap/a", "pod/a"}) {
    CHECK_THAT(pki::fixtures::errorOf(parseHookObject(text)), Mentions("write KIND/NAME"));
  }
}

TEST_CASE("a filter that selects nothing is an error") {
  const auto named = [](const char* text) { return pki::fixtures::valueOf(parseHookObject(text)); };
  const auto shop = named("validatingwebhookconfiguration/shop");
  const std::vector<Hook> hooks{
      {.kind = "ValidatingWebhookConfiguration", .name = "shop", .destination = {.ns = "shop", .service = "hook"}},
      {.kind = "ValidatingWebhookConfiguration", .name = "shop", .destination = {.host = "example.com"}}};
  const auto outcome = [&](const Filter& filter) {
    return pki::fixtures::errorOf(filter.check(hooks, {shop, named("crd/plain")}, {{"APIService", "forbidden"}}));
  };
  CHECK(outcome({}) == "no error");
  CHECK(outcome({"shop", {shop}}) == "no error");
  CHECK_FALSE(Filter{"shop", {shop}}.selects(hooks.back()));
  CHECK_THAT(outcome({"", {shop, named("mutatingwebhookconfiguration/shop")}}),
             Mentions("mutatingwebhookconfiguration/shop does not exist"));
  CHECK_THAT(outcome({"", {named("crd/plain")}}), Mentions("crd/plain calls no webhook"));
  CHECK_THAT(outcome({"", {named("apiservice/a")}}), Mentions("cannot examine apiservice/a: forbidden"));
  CHECK_THAT(outcome({"other", {shop}}), Mentions("calls no Service in the namespace other"));
  CHECK_THAT(outcome({"other"}), Mentions("found no webhook") && Mentions("any APIService: forbidden"));
}

} // namespace certkeeper::doctor
