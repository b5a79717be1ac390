#pragma once

#include "kube/client.hpp"
#include "targets/client_config.hpp"

#include <span>
#include <vector>

/// A target is an object that receives our CA bundle. A new kind of target is one row in kinds.cpp.
namespace certkeeper::targets {

inline const kube::Resource clusterTrustBundles{"certificates.k8s.io", "v1beta1", "clustertrustbundles",
                                                "ClusterTrustBundle", false};
/// Where a ConfigMap has the bundle.
inline constexpr auto configMapKey = "ca.crt";

/// Which targets of a kind must trust a new CA before a leaf from it is stored.
enum class Gate { Always, InOwnNamespace };

struct Patch {
  kube::PatchType type = kube::PatchType::Merge;
  Json body;
};

struct Kind {
  kube::Resource resource;
  /// How `--inject` and messages spell it, and another spelling that kubectl takes.
  std::string_view name;
  std::string_view alias;
  Gate gate = Gate::Always;
  /// The API server calls a server with the bundle. Otherwise the bundle is for any reader, and for any name.
  bool callsServer = true;

  /// Not every API server has it, so the operator watches it only when it is told to.
  bool optional = false;
  /// The operator watches only the objects on which this label is "true". It watches all if this is empty.
  std::string_view optInLabel;
  /// How many objects the operator lists at once, and a bulky key that no read needs.
  int pageSize = 50;
  std::string_view skippedKey;

  /// The field that holds the bundle, as `metadata.managedFields` names it.
  std::string_view managedField = "f:caBundle";
  /// A server-side apply cannot remove a conversion webhook while another field manager owns the bundle inside it, so
  /// we give that field up after each write.
  bool releasesField = false;
  /// The largest object of this kind that the API server stores, by default.
  std::size_t maxBytes = std::size_t{1536} * 1024;
  std::vector<ClientConfig> (*read)(const Json& object) = nullptr;
  /// Returns a patch that changes nothing but the bundles, and applies only to this version of the object.
  Patch (*write)(const std::string& resourceVersion, const std::vector<ClientConfig>& changed) = nullptr;
};

[[nodiscard]] std::span<const Kind> kinds();

/// Returns a patch that removes one entry of `metadata.managedFields`, and changes nothing else.
[[nodiscard]] Patch releaseFields(const std::string& resourceVersion, std::size_t entry);

/// Returns null if objects of this resource are no targets.
[[nodiscard]] const Kind* kindOf(const kube::Resource& resource);

/// Returns none for a CRD without a conversion webhook, or for an API that the API server serves itself.
[[nodiscard]] inline std::vector<ClientConfig> readClientConfigs(const kube::Resource& resource, const Json& object) {
  return kindOf(resource)->read(object);
}

} // namespace certkeeper::targets
