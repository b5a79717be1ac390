// JSON scalars are valid YAML, so this file only adds the block layout. LibYAML's emitter would take more code, and
// would still leave it to us to quote strings such as `yes` and `123`.

#include "base/text.hpp"
#include "encoding/yaml.hpp"

#include <algorithm>
#include <cctype>

namespace certkeeper {
namespace {

/// Is true only if both YAML 1.1 and YAML 1.2 read the unquoted text as this string.
bool needsNoQuotes(const std::string& text) {
  const auto harmless = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view(" -_./:=,()@+;").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (text.empty() || (std::isalpha(static_cast<unsigned char>(text.front())) == 0 && text.front() != '/') ||
      text.back() == ' ' || text.back() == ':' || text.find(": ") != std::string::npos) {
    return false;
  }
  const auto word = lowerCase(text);
  const std::initializer_list<std::string_view> keywords{"true", "false", "yes", "no", "y", "n", "on", "off", "null"};
  return std::ranges::all_of(text, harmless) && std::ranges::find(keywords, word) == keywords.end();
}

/// Escapes all but printable ASCII, so that the text is safe on a terminal too.
std::string quotedScalar(const Json& value) {
  const auto json = value.dump(-1, ' ', true, Json::error_handler_t::replace);
  std::string yaml;
  for (std::size_t i = 0; i < json.size(); ++i) {
    const auto unitAt = [&json](std::size_t start) { return parseUnsigned(json.substr(start + 2, 4), 16).value_or(0); };
    if (json.compare(i, 3, "\\ud") == 0 && unitAt(i) >= 0xD800) { // YAML has no surrogate pairs
      yaml += fmt::format("\\U{:08x}", 0x10000 + (unitAt(i) - 0xD800) * 0x400 + unitAt(i + 6) - 0xDC00);
      i += 11;
    } else if (json[i] == '\\') {
      yaml += json.substr(i++, 2);
    } else {
      yaml += json[i];
    }
  }
  return yaml;
}

std::string scalarText(const Json& value) {
  return value.is_string() && needsNoQuotes(stringAt(value)) ? stringAt(value) : quotedScalar(value);
}

bool isBlock(const Json& value) { return value.is_structured() && !value.empty(); }

/// The first line's indentation is already written.
void writeBlock(std::string& text, const Json& value, std::size_t indent) {
  if (!isBlock(value)) {
    text += scalarText(value) + '\n';
    return;
  }
  for (auto item = value.begin(); item != value.end(); ++item) {
    text.append(item == value.begin() ? 0 : indent, ' ');
    const auto inner = value.is_object() && item->is_array() ? indent : indent + 2;
    if (value.is_array()) {
      text += "- ";
    } else {
      text += scalarText(item.key()) + (isBlock(*item) ? ":\n" + std::string(inner, ' ') : ": ");
    }
    writeBlock(text, *item, inner);
  }
}

} // namespace

std::string dumpYaml(const Json& value) {
  std::string text;
  writeBlock(text, value, 0);
  return text;
}

} // namespace certkeeper
