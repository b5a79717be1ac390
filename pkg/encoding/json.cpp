#include "encoding/json.hpp"

#include <limits>

namespace certkeeper {

const Json& at(const Json& root, JsonPath path) {
  static const Json absent;
  const Json* value = &root;
  for (const auto key : path) {
    const auto member = value->find(key);
    if (member == value->end()) {
      return absent;
    }
    value = &*member;
  }
  return *value;
}

const Json::array_t& itemsAt(const Json& root, JsonPath path) {
  static const Json::array_t none;
  const auto* items = at(root, path).get_ptr<const Json::array_t*>();
  return items != nullptr ? *items : none;
}

const Json::object_t& membersAt(const Json& root, JsonPath path) {
  static const Json::object_t none;
  const auto* members = at(root, path).get_ptr<const Json::object_t*>();
  return members != nullptr ? *members : none;
}

std::string stringAt(const Json& root, JsonPath path) {
  const auto* text = at(root, path).get_ptr<const std::string*>();
  return text != nullptr ? *text : std::string();
}

std::vector<std::string> stringsAt(const Json& root, JsonPath path) {
  std::vector<std::string> strings;
  for (const auto& item : itemsAt(root, path)) {
    if (item.is_string()) {
      strings.push_back(stringAt(item));
    }
  }
  return strings;
}

std::optional<std::int64_t> integerAt(const Json& root, JsonPath path) {
  const auto& value = at(root, path);
  constexpr std::uint64_t largest = std::numeric_limits<std::int64_t>::max();
  if (!value.is_number_integer() || (value.is_number_unsigned() && value.get<std::uint64_t>() > largest)) {
    return std::nullopt;
  }
  return value.get<std::int64_t>();
}

bool boolAt(const Json& root, JsonPath path) {
  const auto& value = at(root, path);
  return value.is_boolean() && value.get<bool>();
}

std::size_t plainBytesAtStart(std::string_view text) {
  // The limit keeps a string of many escapes from being searched to its end for each of them.
  constexpr std::size_t longestSkip = 512;
  text = text.substr(0, longestSkip);
  text = text.substr(0, text.find('"'));
  return std::min(text.find('\\'), text.size());
}

std::string dumpJson(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

} // namespace certkeeper
