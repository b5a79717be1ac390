#include "cli/terminal/output.hpp"

#include "base/text.hpp"
#include "encoding/yaml.hpp"

namespace certkeeper::terminal {
namespace {

Json withPrintableStrings(const Json& value) {
  if (value.is_string()) {
    return printable(stringAt(value));
  }
  if (!value.is_structured()) {
    return value;
  }
  Json copy(value.type());
  for (const auto& item : itemsAt(value)) {
    copy.push_back(withPrintableStrings(item));
  }
  for (const auto& [key, member] : membersAt(value)) {
    copy[printable(key)] = withPrintableStrings(member);
  }
  return copy;
}

} // namespace

Result<OutputFormat> parseOutputFormat(std::string_view name) {
  const auto wanted = lowerCase(name);
  if (wanted == "table") {
    return OutputFormat::Table;
  }
  if (wanted == "json") {
    return OutputFormat::Json;
  }
  if (wanted == "yaml") {
    return OutputFormat::Yaml;
  }
  return fail("{} is not an output format: use table, json or yaml", quote(name));
}

std::string renderDocument(const nlohmann::json& document, OutputFormat format) {
  const auto safe = withPrintableStrings(document);
  return format == OutputFormat::Yaml ? dumpYaml(safe) : dumpJson(safe, 2) + "\n";
}

std::string shellWord(std::string_view text) {
  constexpr std::string_view harmless = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./:=,@";
  if (!text.empty() && text.find_first_not_of(harmless) == std::string_view::npos) {
    return std::string(text);
  }
  std::string word = "'";
  for (const char character : printable(text)) {
    word += character == '\'' ? std::string("'\\''") : std::string(1, character);
  }
  return word + "'";
}

} // namespace certkeeper::terminal
