#include "encoding/json.hpp"

#include <limits>

namespace certkeeper {
namespace {

/// The parser itself needs no stack, but copying, comparing and printing a value recurse.
Result<> checkLimits(std::string_view text) {
  std::size_t depth = 0;
  std::size_t values = 0;
  bool inString = false;
  for (std::size_t i = 0; i < text.size() && depth <= maxJsonDepth; ++i) {
    const char c = text[i];
    if (c == '"') {
      inString = !inString;
    } else if (inString) {
      i += c == '\\' ? 1 : 0;
    } else if (c == '{' || c == '[') {
      ++depth;
      ++values;
    } else if (c == ',') {
      ++values;
    } else if ((c == '}' || c == ']') && depth > 0) {
      --depth;
    }
  }
  if (depth > maxJsonDepth) {
    return fail("JSON nested more than {} levels deep", maxJsonDepth);
  }
  if (values > maxJsonValues) {
    return fail("JSON with more than {} values", maxJsonValues);
  }
  return {};
}

} // namespace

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

Result<Json> parseJson(std::string_view text) {
  if (const auto within = checkLimits(text); !within) {
    return within.error();
  }
  try {
    return Json::parse(text);
  } catch (const Json::parse_error& error) {
    return fail("invalid JSON at byte {}", error.byte);
  } catch (const Json::out_of_range&) {
    return fail("invalid JSON: a number is too large");
  }
}

std::string dumpJson(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

} // namespace certkeeper
