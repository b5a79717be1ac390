#pragma once

#include "encoding/json.hpp"

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace certkeeper::kube {

using Labels = std::map<std::string, std::string, std::less<>>;

[[nodiscard]] Labels labelsOf(const Json& object);

/// Whether this may be the key of a label or an annotation.
[[nodiscard]] bool isQualifiedName(std::string_view key);
[[nodiscard]] bool isLabelValue(std::string_view value);

/// A label selector that is evaluated in this process. Without requirements it matches everything.
struct LabelSelector {
  struct Requirement {
    std::string key;
    /// If there are none, any value will do.
    std::vector<std::string> values;
    bool negated = false;

    bool operator==(const Requirement&) const = default;
  };

  [[nodiscard]] bool matches(const Labels& labels) const;
  bool operator==(const LabelSelector&) const = default;

  std::vector<Requirement> requirements;
};

/// Reads `matchLabels` and `matchExpressions`.
[[nodiscard]] Result<LabelSelector> readLabelSelector(const Json& selector);
/// Reads the form of `kubectl --selector`, such as `team=shop,tier in (web,api),!legacy`.
[[nodiscard]] Result<LabelSelector> parseLabelSelector(std::string_view text);

} // namespace certkeeper::kube
