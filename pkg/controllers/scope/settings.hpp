#pragma once

#include "base/log.hpp"
#include "encoding/json.hpp"

#include <map>
#include <set>

namespace certkeeper::controllers {

/// What an operator can be told while it runs.
struct LiveSettings {
  std::optional<log::Level> logLevel;
  std::set<std::string, std::less<>> excludedNamespaces;
  /// The ARN of each class.
  std::map<std::string, std::string> loadBalancerClasses;

  bool operator==(const LiveSettings&) const = default;
};

struct SettingsEdit {
  /// All that could be read.
  LiveSettings settings;
  /// The first mistake, with its key. Empty if there is none.
  std::string mistake;
};

/// Reads a ConfigMap's `data`.
[[nodiscard]] SettingsEdit parseLiveSettings(const Json& data);

/// One ARN or a comma list of them, without its white space.
[[nodiscard]] Result<std::string> parseArns(std::string_view text);

} // namespace certkeeper::controllers
