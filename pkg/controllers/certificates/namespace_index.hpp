#pragma once

#include "controllers/scope/scope.hpp"
#include "kube/labels.hpp"

namespace certkeeper::controllers {

/// The labels of the namespaces that an operator serves.
class NamespaceIndex {
public:
  struct Namespace {
    kube::Labels labels;
    bool terminating = false;

    bool operator==(const Namespace&) const = default;
  };
  /// It is called when a namespace comes, goes, begins to terminate or gets other labels.
  using OnChange = std::function<void(const std::string& name)>;

  NamespaceIndex(runtime::Manager& manager, const Scope& scope, OnChange onChange, std::function<void()> onStatus);

  [[nodiscard]] bool synced() const { return informer_.synced(); }
  [[nodiscard]] std::shared_ptr<const Namespace> find(const std::string& name) const { return informer_.get(name); }
  /// The namespaces that match, except those that are terminating.
  [[nodiscard]] std::vector<std::string> select(const kube::LabelSelector& selector) const;

private:
  runtime::Informer<Namespace> informer_;
};

} // namespace certkeeper::controllers
