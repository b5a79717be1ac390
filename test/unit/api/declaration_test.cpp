#include "api/settings.hpp"
#include "base/file.hpp"
#include "encoding/yaml.hpp"
#include "support/catch.hpp"
#include "support/result_value.hpp"

#include <set>

// These read the project's files, so run them from the top of the repository.
namespace certkeeper::api {
namespace {

std::string projectFile(const std::string& path) { return readFile(path).value(); }

std::string schemaTypeOf(const Setting& setting) {
  return setting.isMap ? "object" : std::array{"string", "array", "boolean"}.at(setting.member.index());
}

} // namespace

TEST_CASE("the CRD's spec has each setting, with its type") {
  const auto crd = parseYaml(projectFile("charts/certkeeper/files/servingcertificates.yaml")).value();
  const auto& version = itemsAt(crd, {"spec", "versions"}).front();
  std::map<std::string, std::string> inCrd;
  for (const auto& [field, schema] :
       membersAt(version, {"schema", "openAPIV3Schema", "properties", "spec", "properties"})) {
    inCrd[field] = stringAt(schema, {"type"});
  }
  std::map<std::string, std::string> declared{
      {"deletionPolicy", "string"}, {"caNamespace", "string"}, {"shareCa", "object"}, {"publishCa", "object"}};
  for (const auto& setting : allSettings()) {
    declared.emplace(setting.field, schemaTypeOf(setting));
  }
  // Under the operator, targets ask for the bundle themselves.
  declared.erase("inject");
  CHECK(inCrd == declared);
}

TEST_CASE("the chart passes on each setting, and the manual names it") {
  const auto arguments = projectFile("charts/certkeeper/templates/_args.tpl");
  const auto reference = projectFile("docs/reference.md");
  for (const auto& setting : allSettings()) {
    CAPTURE(setting.flag);
    CHECK(arguments.find(setting.flag) != std::string::npos);
    CHECK(reference.find(fmt::format("`--{}", setting.flag)) != std::string::npos);
  }
}

TEST_CASE("each setting survives being stored as JSON") {
  for (const auto& setting : allSettings()) {
    Settings settings;
    const auto set = [&settings]<class T>(T Settings::* member) {
      if constexpr (std::is_same_v<T, bool>) {
        settings.*member = true;
      } else {
        settings.*member = {"key=value"};
      }
    };
    std::visit(set, setting.member);
    CAPTURE(setting.flag);
    CHECK(toJson(settings).contains(setting.field));
    CHECK(settingsFromJson(toJson(settings)) == settings);
  }
}

} // namespace certkeeper::api
