#include "controllers/scope/settings.hpp"

#include "base/text.hpp"
#include "encoding/yaml.hpp"
#include "kube/resource.hpp"

#include <algorithm>

namespace certkeeper::controllers {
namespace {

/// `arn:PARTITION:SERVICE:REGION:ACCOUNT:RESOURCE`, where an IAM certificate has no region.
bool isArn(const std::string& text) {
  const auto parts = split(text, ':');
  return text.starts_with("arn:") && std::ranges::count(text, ':') >= 5 && parts.size() >= 5 &&
         text.starts_with(fmt::format("arn:{}:{}:", parts[1], parts[2])) && !text.ends_with(':') &&
         std::ranges::all_of(text, [](char c) { return c > ' ' && c <= '~'; });
}

Result<> readLogLevel(const std::string& text, LiveSettings& settings) {
  settings.logLevel = log::parseLevel(text);
  return settings.logLevel ? Result<>() : fail("{} is not one of debug, info, warn or error", quote(text));
}

/// Separated by commas or white space, or as a YAML list of either style.
Result<> readExcludedNamespaces(const std::string& text, LiveSettings& settings) {
  auto words = text;
  std::ranges::replace_if(
      words, [](char c) { return std::string_view(",\n\r\t[]\"'").find(c) != std::string_view::npos; }, ' ');
  Result<> read;
  for (auto& name : split(words, ' ')) {
    if (kube::isDnsLabel(name)) {
      settings.excludedNamespaces.insert(std::move(name));
    } else if (name != "-" && read) {
      read = fail("{} is not a valid namespace: list names, separated by commas or lines", quote(name));
    }
  }
  return read;
}

Result<> readLoadBalancerClasses(const std::string& text, LiveSettings& settings) {
  const auto pairs = parseYaml(text);
  if (!pairs || !(pairs->is_object() || pairs->is_null())) {
    return fail("{}write one `CLASS: ARN` on each line", pairs ? "" : pairs.error().message + "; ");
  }
  Result<> read;
  for (const auto& [name, value] : membersAt(*pairs)) {
    const auto arns = parseArns(value.is_array() ? join(stringsAt(value), ",") : stringAt(value));
    if (arns) {
      settings.loadBalancerClasses[name] = *arns;
    } else if (read) {
      read = fail("class {}: {}", quote(name), arns.error().message);
    }
  }
  return read;
}

} // namespace

Result<std::string> parseArns(std::string_view text) {
  const auto arns = split(text, ',');
  const auto bad = std::ranges::find_if_not(arns, isArn);
  if (arns.empty() || bad != arns.end()) {
    return fail("{} is not an ARN: give one such as arn:aws:acm:REGION:ACCOUNT:certificate/ID",
                quote(arns.empty() ? text : *bad));
  }
  return join(arns, ",");
}

SettingsEdit parseLiveSettings(const Json& data) {
  const std::map<std::string_view, Result<> (*)(const std::string&, LiveSettings&)> readers{
      {"logLevel", readLogLevel},
      {"excludedNamespaces", readExcludedNamespaces},
      {"loadBalancerClasses", readLoadBalancerClasses}};
  SettingsEdit edit;
  const auto note = [&edit](const std::string& mistake) {
    edit.mistake = edit.mistake.empty() ? mistake : edit.mistake;
  };
  for (const auto& [key, value] : membersAt(data)) {
    const auto reader = readers.find(key);
    if (reader == readers.end()) {
      note(fmt::format("{} is not a known setting: use logLevel, excludedNamespaces or loadBalancerClasses",
                       quote(key)));
      continue;
    }
    const auto text = toUtf8(stringAt(value));
    if (const auto read = trim(text).empty() ? Result<>() : reader->second(text, edit.settings); !read) {
      note(fmt::format("{}: {}", key, read.error().message));
    }
  }
  return edit;
}

} // namespace certkeeper::controllers
