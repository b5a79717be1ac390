#include "kube/labels.hpp"

#include "base/text.hpp"
#include "kube/resource.hpp"

#include <algorithm>
#include <cctype>
#include <optional>

namespace certkeeper::kube {
namespace {

using Requirement = LabelSelector::Requirement;

bool isWellFormed(const Requirement& requirement) {
  return isQualifiedName(requirement.key) && std::ranges::all_of(requirement.values, isLabelValue);
}

/// Splits at the commas outside parentheses, and keeps empty parts.
std::vector<std::string> termsOf(std::string_view text) {
  std::vector<std::string> terms(1);
  bool inSet = false;
  for (const char c : text) {
    inSet = c == '(' || (inSet && c != ')');
    if (c == ',' && !inSet) {
      terms.emplace_back();
    } else {
      terms.back() += c;
    }
  }
  std::ranges::for_each(terms, [](std::string& term) { term = std::string(trim(term)); });
  return terms;
}

std::optional<Requirement> parseRequirement(std::string_view term) {
  if (term.starts_with('!')) {
    return Requirement{.key = std::string(trim(term.substr(1))), .negated = true};
  }
  const std::string key(term.substr(0, term.find_first_of("=! \t\n")));
  const auto rest = trim(term.substr(key.size()));
  if (rest.empty()) {
    return Requirement{.key = key};
  }
  for (const std::string_view sign : {"==", "=", "!="}) {
    if (rest.starts_with(sign)) {
      return Requirement{key, {std::string(trim(rest.substr(sign.size())))}, sign == "!="};
    }
  }
  const auto open = rest.find('(');
  const auto word = trim(rest.substr(0, open));
  if ((word != "in" && word != "notin") || !rest.ends_with(')')) {
    return std::nullopt;
  }
  return Requirement{key, termsOf(rest.substr(open + 1, rest.size() - open - 2)), word == "notin"};
}

} // namespace

Labels labelsOf(const Json& object) {
  Labels labels;
  for (const auto& [key, value] : membersAt(object, {"metadata", "labels"})) {
    labels.emplace(key, stringAt(value));
  }
  return labels;
}

bool isLabelValue(std::string_view value) {
  const auto isAlphanumeric = [](unsigned char c) { return std::isalnum(c) != 0; };
  const auto fits = [&](char c) { return isAlphanumeric(c) || c == '-' || c == '_' || c == '.'; };
  return value.empty() || (value.size() <= 63 && std::ranges::all_of(value, fits) && isAlphanumeric(value.front()) &&
                           isAlphanumeric(value.back()));
}

bool isQualifiedName(std::string_view key) {
  const auto slash = key.find('/');
  const auto name = slash == std::string_view::npos ? key : key.substr(slash + 1);
  return !name.empty() && isLabelValue(name) &&
         (slash == std::string_view::npos || isDnsSubdomain(key.substr(0, slash)));
}

bool LabelSelector::matches(const Labels& labels) const {
  return std::ranges::all_of(requirements, [&labels](const Requirement& wanted) {
    const auto label = labels.find(wanted.key);
    const bool found =
        label != labels.end() && (wanted.values.empty() || std::ranges::count(wanted.values, label->second) > 0);
    return found != wanted.negated;
  });
}

Result<LabelSelector> readLabelSelector(const Json& selector) {
  LabelSelector read;
  for (const auto& [key, value] : membersAt(selector, {"matchLabels"})) {
    read.requirements.push_back({key, {stringAt(value)}});
  }
  for (const auto& expression : itemsAt(selector, {"matchExpressions"})) {
    const auto word = stringAt(expression, {"operator"});
    Requirement requirement{stringAt(expression, {"key"}), stringsAt(expression, {"values"}),
                            word == "NotIn" || word == "DoesNotExist"};
    if (requirement.values.empty() ? word != "Exists" && word != "DoesNotExist" : word != "In" && word != "NotIn") {
      return fail("the expression for {} needs In or NotIn with values, or Exists or DoesNotExist without",
                  quote(requirement.key));
    }
    read.requirements.push_back(std::move(requirement));
  }
  if (const auto wrong = std::ranges::find_if_not(read.requirements, isWellFormed); wrong != read.requirements.end()) {
    return fail("the label key {} or one of its values is not valid: use at most 63 letters, digits, '-', '_' and '.'",
                quote(wrong->key));
  }
  return read;
}

Result<LabelSelector> parseLabelSelector(std::string_view text) {
  LabelSelector parsed;
  for (const auto& term : trim(text).empty() ? std::vector<std::string>() : termsOf(text)) {
    auto requirement = parseRequirement(term);
    if (!requirement || !isWellFormed(*requirement)) {
      return fail("{} is not one of KEY, !KEY, KEY=VALUE, KEY!=VALUE, KEY in (A,B) or KEY notin (A,B)", quote(term));
    }
    parsed.requirements.push_back(std::move(*requirement));
  }
  return parsed;
}

} // namespace certkeeper::kube
