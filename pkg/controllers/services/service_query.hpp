#pragma once

#include "controllers/scope/scope.hpp"

namespace certkeeper::controllers {

/// Selects the metadata of the Services in a scope.
[[nodiscard]] inline runtime::Query serviceQuery(const Scope& scope) {
  runtime::Query query(kube::resources::service);
  query.selection.labelSelector = scope.options().selector;
  query.selection.metadataOnly = true;
  query.selection.skipKeys = {"managedFields"};
  return query;
}

} // namespace certkeeper::controllers
