#include "controllers/certificates/namespace_index.hpp"

namespace certkeeper::controllers {
namespace {

runtime::Query namespaceMetadata(runtime::Manager& manager) {
  runtime::Query query(kube::resources::namespaces);
  query.selection.metadataOnly = true;
  query.selection.skipKeys = {"managedFields", "annotations"};
  query.monitor = &manager.watches();
  return query;
}

} // namespace

NamespaceIndex::NamespaceIndex(runtime::Manager& manager, const Scope& scope, OnChange onChange,
                               std::function<void()> onStatus)
    : informer_(
          manager.loop(), manager.client(), namespaceMetadata(manager),
          [&scope](const Json& object) -> std::optional<Namespace> {
            if (!scope.options().covers(kube::nameOf(object))) {
              return std::nullopt;
            }
            return Namespace{kube::labelsOf(object), !at(object, {"metadata", "deletionTimestamp"}).is_null()};
          },
          [onChange = std::move(onChange)](const std::string& name, const Namespace* before, const Namespace* after) {
            if (before == nullptr || after == nullptr || *before != *after) {
              onChange(name);
            }
          },
          std::move(onStatus)) {}

std::vector<std::string> NamespaceIndex::select(const kube::LabelSelector& selector) const {
  std::vector<std::string> names;
  informer_.forEach([&](const std::string& name, const Namespace& each) {
    if (!each.terminating && selector.matches(each.labels)) {
      names.push_back(name);
    }
  });
  return names;
}

} // namespace certkeeper::controllers
