#include "secrets/requesters.hpp"

#include "base/text.hpp"

namespace certkeeper::secrets {

StringMap requestersOf(const Json& object) {
  constexpr std::size_t maxBytes = 300;
  StringMap requesters;
  for (const auto& entry : itemsAt(object, {"metadata", "managedFields"})) {
    const auto note = [&](const char* key, JsonPath field) {
      if (!at(entry, field).is_null()) {
        auto& managers = requesters[key];
        managers.append(managers.empty() ? "" : ",").append(stringAt(entry, {"manager"}));
        managers = shorten(managers, maxBytes);
      }
    };
    for (const auto* key : {rotateLeafAnnotation, rotateCaAnnotation}) {
      note(key, {"fieldsV1", "f:metadata", "f:annotations", std::string("f:") + key});
    }
    note(issuingConditionKey, {"fieldsV1", "f:status", "f:conditions", R"(k:{"type":"Issuing"})", "f:status"});
  }
  return requesters;
}

} // namespace certkeeper::secrets
