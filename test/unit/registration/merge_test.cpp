#include "controllers/registration/merge.hpp"

#include "encoding/yaml.hpp"
#include "support/certificates.hpp"

namespace certkeeper::controllers {
namespace {

Json configurationWith(const std::string& fields) {
  return valueOf(parseYaml("{metadata: {name: a}, webhooks: [{name: w, " + fields + "}]}"));
}

TEST_CASE("a registration keeps what others added, and drops what the manifest dropped") {
  const std::string aks = "{key: control-plane, operator: NotIn, values: ['true']}";
  const std::string ours = "{key: team, operator: Exists}";
  const auto selector = [](const std::string& terms) {
    return "namespaceSelector: {matchExpressions: [" + terms + "]}";
  };
  const auto [before, edited, after, expected] =
      GENERATE_COPY(table<std::string, std::string, std::string, std::string>({
          {"", selector(aks), "", selector(aks)},
          {selector(ours), selector(ours + "," + aks), selector(ours), selector(ours + "," + aks)},
          {selector(ours), selector(ours + "," + aks), "", selector(aks)},
          {"", selector(aks), selector(ours), selector(ours + "," + aks)},
          {selector(ours), selector(ours), "", ""},
          {"objectSelector: {matchLabels: {a: b}}", "objectSelector: {matchLabels: {a: b, c: d}}", "",
           "objectSelector: {matchLabels: {c: d}}"},
          {"", "matchConditions: [{name: c, expression: x}]", "", "matchConditions: [{name: c, expression: x}]"},
          {"timeoutSeconds: 7", "timeoutSeconds: 7", "", ""},
          {"failurePolicy: Fail", "failurePolicy: Ignore", "failurePolicy: Fail", "failurePolicy: Fail"},
          {"clientConfig: {service: {}}", "clientConfig: {url: u}", "clientConfig: {service: {}}",
           "clientConfig: {service: {}}"},
      }));
  CAPTURE(before, edited, after);
  auto live = mergeWithLive(configurationWith(before), {});
  live["webhooks"] = configurationWith(edited)["webhooks"];

  const auto merged = mergeWithLive(configurationWith(after), live);
  CHECK(merged.at("webhooks") == configurationWith(expected)["webhooks"]);
  CHECK(mergeWithLive(configurationWith(after), merged) == merged);
}

TEST_CASE("a term that the API server stores without its empty values is not taken for another's") {
  const auto wanted = configurationWith("objectSelector: {matchExpressions: [{key: a, operator: Exists, values: []}]}");
  auto live = mergeWithLive(wanted, {});
  live["webhooks"][0]["objectSelector"]["matchExpressions"][0].erase("values");
  CHECK(mergeWithLive(wanted, live).at("webhooks") == wanted.at("webhooks"));
}

TEST_CASE("webhooks and owners of others stay only if they came after our first write") {
  auto wanted = configurationWith("");
  auto live = wanted;
  live["webhooks"].push_back({{"name", "theirs"}, {"clientConfig", {{"url", "u"}}}});
  CHECK(mergeWithLive(wanted, live).at("webhooks") == wanted["webhooks"]);

  wanted["metadata"]["ownerReferences"].push_back({{"name", "ours"}});
  live["metadata"] = mergeWithLive(wanted, {}).at("metadata");
  live["metadata"]["ownerReferences"].push_back({{"name", "theirs"}});
  const auto merged = mergeWithLive(configurationWith(""), live);
  CHECK(merged.at("webhooks") == live["webhooks"]);
  CHECK(dumpJson(merged.at("metadata").at("ownerReferences")) == R"([{"name":"theirs"}])");
}

} // namespace
} // namespace certkeeper::controllers
