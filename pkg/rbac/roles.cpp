#include "rbac/roles.hpp"

#include <tuple>

namespace certkeeper::rbac {

void Roles::allow(const kube::ObjectRef& object, const Verbs& verbs) {
  rights_[object.ns][{object.resource.group, object.resource.plural, object.name}].insert(verbs.begin(), verbs.end());
}

void Roles::allowAll(const kube::Resource& resource, const std::string& ns, const Verbs& verbs,
                     std::string_view subresource) {
  const auto path = subresource.empty() ? resource.plural : fmt::format("{}/{}", resource.plural, subresource);
  rights_[resource.namespaced ? ns : ""][{resource.group, path, ""}].insert(verbs.begin(), verbs.end());
}

Json Roles::rulesOf(const Rights& rights) {
  std::map<std::tuple<std::string, std::string, bool, Verbs>, Json> rules;
  for (const auto& [object, verbs] : rights) {
    auto& rule = rules[{object.group, object.resource, object.name.empty(), verbs}];
    rule["apiGroups"] = Json::array({object.group});
    rule["resources"] = Json::array({object.resource});
    rule["verbs"] = std::vector(verbs.begin(), verbs.end());
    if (!object.name.empty()) {
      rule["resourceNames"].push_back(object.name);
    }
  }
  auto list = Json::array();
  for (auto& [key, rule] : rules) {
    list.push_back(std::move(rule));
  }
  return list;
}

std::vector<Json> Roles::manifests(const std::string& accountNamespace, const std::string& account,
                                   const std::string& purpose) const {
  constexpr auto group = "rbac.authorization.k8s.io";
  std::vector<Json> objects;
  for (const auto& [ns, rights] : rights_) {
    const std::string kind = ns.empty() ? "ClusterRole" : "Role";
    const auto name = fmt::format("certkeeper:{}:{}:{}", accountNamespace, account, purpose);
    Json role;
    role["apiVersion"] = fmt::format("{}/v1", group);
    role["kind"] = kind;
    role["metadata"]["name"] = name;
    if (!ns.empty()) {
      role["metadata"]["namespace"] = ns;
    }
    auto binding = role;
    binding["kind"] = kind + "Binding";
    binding["roleRef"] = {{"apiGroup", group}, {"kind", kind}, {"name", name}};
    binding["subjects"].push_back({{"kind", "ServiceAccount"}, {"namespace", accountNamespace}, {"name", account}});
    role["rules"] = rulesOf(rights);
    objects.push_back(std::move(role));
    objects.push_back(std::move(binding));
  }
  return objects;
}

} // namespace certkeeper::rbac
