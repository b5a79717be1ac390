#pragma once

#include "encoding/json.hpp"

#include <compare>
#include <string>
#include <string_view>

namespace certkeeper::kube {

/// A kind of object, as the API serves it.
struct Resource {
  Resource() = default;
  Resource(std::string apiGroup, std::string groupVersion, std::string pluralName, std::string kindName,
           bool isNamespaced);

  /// `v1`, `apps/v1`
  [[nodiscard]] std::string apiVersion() const;
  /// The collection in namespace `ns`, or in all namespaces if that is empty.
  [[nodiscard]] std::string path(std::string_view ns = {}) const;

  auto operator<=>(const Resource&) const = default;

  std::string group;
  std::string version;
  std::string plural;
  std::string kind;
  bool namespaced = false;
};

namespace resources {
inline const Resource secret{"", "v1", "secrets", "Secret", true};
inline const Resource configMap{"", "v1", "configmaps", "ConfigMap", true};
inline const Resource service{"", "v1", "services", "Service", true};
inline const Resource pod{"", "v1", "pods", "Pod", true};
inline const Resource namespaces{"", "v1", "namespaces", "Namespace", false};
inline const Resource endpointSlice{"discovery.k8s.io", "v1", "endpointslices", "EndpointSlice", true};
inline const Resource lease{"coordination.k8s.io", "v1", "leases", "Lease", true};
inline const Resource event{"events.k8s.io", "v1", "events", "Event", true};
inline const Resource validatingWebhookConfiguration{
    "admissionregistration.k8s.io", "v1", "validatingwebhookconfigurations", "ValidatingWebhookConfiguration", false};
inline const Resource mutatingWebhookConfiguration{
    "admissionregistration.k8s.io", "v1", "mutatingwebhookconfigurations", "MutatingWebhookConfiguration", false};
inline const Resource customResourceDefinition{"apiextensions.k8s.io", "v1", "customresourcedefinitions",
                                               "CustomResourceDefinition", false};
inline const Resource apiService{"apiregistration.k8s.io", "v1", "apiservices", "APIService", false};
inline const Resource deployment{"apps", "v1", "deployments", "Deployment", true};
inline const Resource statefulSet{"apps", "v1", "statefulsets", "StatefulSet", true};
inline const Resource daemonSet{"apps", "v1", "daemonsets", "DaemonSet", true};
} // namespace resources

/// Names one object.
struct ObjectRef {
  ObjectRef() = default;
  /// The namespace is dropped if the resource has none.
  ObjectRef(Resource objectResource, std::string objectNamespace, std::string objectName);

  [[nodiscard]] std::string path() const;
  /// For messages: `secret ns/name`, `apiservice name`.
  [[nodiscard]] std::string text() const;

  auto operator<=>(const ObjectRef&) const = default;

  Resource resource;
  std::string ns;
  std::string name;
};

[[nodiscard]] inline std::string nameOf(const Json& object) { return stringAt(object, {"metadata", "name"}); }
[[nodiscard]] inline std::string namespaceOf(const Json& object) { return stringAt(object, {"metadata", "namespace"}); }
[[nodiscard]] inline std::string uidOf(const Json& object) { return stringAt(object, {"metadata", "uid"}); }
[[nodiscard]] inline std::string resourceVersionOf(const Json& object) {
  return stringAt(object, {"metadata", "resourceVersion"});
}

/// The field selector for one name. It also lets a list or a watch pass a role that has `resourceNames`.
[[nodiscard]] std::string selectName(std::string_view name);

/// RFC 1123, in lower case: the name of a Namespace or a Service.
[[nodiscard]] bool isDnsLabel(std::string_view name);
/// RFC 1123, in lower case: the name of most other objects.
[[nodiscard]] bool isDnsSubdomain(std::string_view name);
/// The API's weakest rule for names. It is the only one for some kinds, such as Roles.
[[nodiscard]] bool isPathSegment(std::string_view name);

} // namespace certkeeper::kube
