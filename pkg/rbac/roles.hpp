#pragma once

#include "encoding/json.hpp"
#include "kube/resource.hpp"

#include <map>
#include <set>

namespace certkeeper::rbac {

using Verbs = std::set<std::string>;

/// Collects rights, and turns them into as few roles as can hold them.
class Roles {
public:
  /// Grants the verbs on this one object.
  void allow(const kube::ObjectRef& object, const Verbs& verbs);
  /// Grants the verbs on all objects of a resource in `ns`, or in every namespace if that is empty.
  void allowAll(const kube::Resource& resource, const std::string& ns, const Verbs& verbs,
                std::string_view subresource = {});

  /// Returns a Role for each namespace and a ClusterRole, as needed, each with its binding. `purpose` goes into their
  /// names, so that one account may hold several sets.
  [[nodiscard]] std::vector<Json> manifests(const std::string& accountNamespace, const std::string& account,
                                            const std::string& purpose) const;

private:
  struct Object {
    std::string group;
    std::string resource;
    /// An empty name means every object of the resource.
    std::string name;

    auto operator<=>(const Object&) const = default;
  };
  using Rights = std::map<Object, Verbs>;

  [[nodiscard]] static Json rulesOf(const Rights& rights);

  /// The key is a namespace, or empty for the rights of the ClusterRole.
  std::map<std::string, Rights> rights_;
};

} // namespace certkeeper::rbac
