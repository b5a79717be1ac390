#pragma once

#include "controllers/scope/scope.hpp"

#include <algorithm>

namespace certkeeper::controllers {

/// The page size for small objects of which there may be very many. For each page the API server goes through all the
/// remaining objects, so small pages make a long list slow.
inline constexpr int longListPage = 1000;

/// The namespace and the name in a key of `runtime::objectKey`.
[[nodiscard]] inline std::pair<std::string, std::string> splitKey(std::string_view key) {
  const auto slash = key.find('/');
  return slash == std::string_view::npos
             ? std::pair(std::string(), std::string(key))
             : std::pair(std::string(key.substr(0, slash)), std::string(key.substr(slash + 1)));
}

/// An informer over the namespaces of a scope: one watch for all of the cluster, or one for each that is named.
template <class T>
class ScopedInformer {
public:
  using Informer = runtime::Informer<T>;

  ScopedInformer(runtime::Manager& manager, const Scope& scope, runtime::Query query,
                 const typename Informer::Transform& transform, const typename Informer::OnChange& onChange,
                 const std::function<void()>& onStatus) {
    query.monitor = &manager.watches();
    for (const auto& ns :
         query.resource.namespaced ? scope.options().watchedNamespaces() : std::vector<std::string>{""}) {
      query.selection.ns = ns;
      informers_.try_emplace(ns, manager.loop(), manager.client(), query, transform, onChange, onStatus);
    }
  }

  [[nodiscard]] bool synced(const std::string& ns) const { return in(ns).synced(); }
  /// The API server has said that it has no such resource.
  [[nodiscard]] bool unknownResource() const {
    return std::ranges::any_of(
        informers_, [](const auto& entry) { return entry.second.lastError() && entry.second.lastError()->notFound(); });
  }

  /// The one that covers `ns`, which must be in the scope.
  [[nodiscard]] Informer& in(const std::string& ns) { return informers_.at(informers_.contains("") ? "" : ns); }
  [[nodiscard]] const Informer& in(const std::string& ns) const {
    return informers_.at(informers_.contains("") ? "" : ns);
  }
  [[nodiscard]] typename Informer::Value get(const std::string& key) const { return in(splitKey(key).first).get(key); }

  void forEach(const std::function<void(const std::string& key, const T& value)>& visit) const {
    for (const auto& [ns, informer] : informers_) {
      informer.forEach(visit);
    }
  }

private:
  std::map<std::string, Informer> informers_;
};

} // namespace certkeeper::controllers
