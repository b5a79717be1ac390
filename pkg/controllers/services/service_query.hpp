#pragma once

#include "base/text.hpp"
#include "controllers/scope/scope.hpp"

namespace certkeeper::controllers {

/// Trims a name from an object that any tenant can write. One longer than any valid name is cut, and stays invalid.
[[nodiscard]] inline std::string boundedText(std::string_view text) { return shorten(trim(text), 256); }

/// Selects the metadata of the Services in a scope.
[[nodiscard]] inline runtime::Query serviceQuery(const Scope& scope) {
  runtime::Query query(kube::resources::service);
  query.selection.labelSelector = scope.options().selector;
  query.selection.metadataOnly = true;
  query.selection.skipKeys = {"managedFields"};
  return query;
}

} // namespace certkeeper::controllers
