#include "controllers/registration/field_types.hpp"

#include "base/text.hpp"

#include <map>

namespace certkeeper::controllers {
namespace {

struct FieldType {
  bool (*fits)(const Json&);
  std::string_view description;
};

constexpr FieldType stringField{[](const Json& value) { return value.is_string(); }, "a string, in quotes if need be"};
constexpr FieldType mapField{[](const Json& value) { return value.is_object(); }, "a map"};
constexpr FieldType listField{[](const Json& value) { return value.is_array(); }, "a list"};
constexpr FieldType portField{
    [](const Json& value) { return value.is_number_integer() && value >= 1 && value <= 65535; },
    "a number from 1 to 65535, without quotes"};

Result<> checkFields(const Json& object, const std::string& path) {
  static const std::map<std::string, FieldType> types{{"metadata", mapField},
                                                      {"metadata.name", stringField},
                                                      {"metadata.labels", mapField},
                                                      {"metadata.annotations", mapField},
                                                      {"metadata.ownerReferences", listField},
                                                      {"name", stringField},
                                                      {"failurePolicy", stringField},
                                                      {"clientConfig", mapField},
                                                      {"clientConfig.url", stringField},
                                                      {"clientConfig.caBundle", stringField},
                                                      {"clientConfig.service", mapField},
                                                      {"clientConfig.service.name", stringField},
                                                      {"clientConfig.service.namespace", stringField},
                                                      {"clientConfig.service.path", stringField},
                                                      {"clientConfig.service.port", portField}};
  for (const auto& [key, value] : membersAt(object)) {
    const auto type = types.find(path + key);
    if (type == types.end() && path.starts_with("clientConfig.")) {
      return fail("{} is not a field of a webhook: correct its spelling or its indentation", quote(path + key));
    }
    if (type == types.end() || value.is_null()) {
      continue;
    }
    if (!type->second.fits(value)) {
      return fail("{} is {}, but must be {}", type->first, printable(shorten(dumpJson(value), 60)),
                  type->second.description);
    }
    if (auto checked = checkFields(value, type->first + '.'); !checked) {
      return checked;
    }
  }
  return {};
}

} // namespace

Result<> checkFieldTypes(const Json& configuration) {
  for (const auto& webhook : itemsAt(configuration, {"webhooks"})) {
    if (const auto checked = checkFields(webhook, ""); !checked) {
      return fail("webhook {}: {}", quote(stringAt(webhook, {"name"})), checked.error().message);
    }
  }
  return checkFields(configuration, "");
}

} // namespace certkeeper::controllers
