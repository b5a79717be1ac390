#pragma once

#include "kube/client.hpp"
#include "rotation/contents.hpp"

#include <array>

/// Secrets and targets, between the API's JSON and the planner's views.
namespace certkeeper::controllers {

struct StoredObject {
  std::string uid;
  std::string resourceVersion;
  /// Who else has written what we keep in it, from its managedFields. Empty if they do not tell.
  std::string otherWriters;
};

struct StoredSecret : StoredObject {
  rotation::SecretData content;
  std::vector<std::string> ownerUids;
};

struct StoredTarget : StoredObject {
  std::int64_t generation = 0;
  std::vector<rotation::Endpoint> endpoints;
};

/// The annotations under `certkeeper.dev/`.
[[nodiscard]] rotation::StringMap ourAnnotations(const kube::Json& object);
[[nodiscard]] StoredSecret readSecret(const kube::Json& object);
[[nodiscard]] StoredTarget readTarget(rotation::TargetKind kind, const kube::Json& object);

inline constexpr std::array targetKinds{rotation::TargetKind::ValidatingWebhooks,
                                        rotation::TargetKind::MutatingWebhooks, rotation::TargetKind::Crd,
                                        rotation::TargetKind::ApiService, rotation::TargetKind::ConfigMap};

[[nodiscard]] const kube::Resource& resourceOf(rotation::TargetKind kind);
[[nodiscard]] kube::ObjectRef refOf(const rotation::TargetName& target);
[[nodiscard]] rotation::TargetName targetNameOf(const kube::ObjectRef& ref);
[[nodiscard]] kube::ObjectRef secretRef(const rotation::Spec& spec, const std::string& name);

/// A new Secret if `stored` is null, and otherwise a merge patch that is guarded by its version.
[[nodiscard]] kube::Json secretBody(const rotation::SecretChange& change, const StoredSecret* stored);

struct Patch {
  kube::PatchType type = kube::PatchType::Merge;
  kube::Json body;
};

/// Sets the bundles of these endpoints, and nothing else, guarded by the target's version.
[[nodiscard]] Patch targetPatch(rotation::TargetKind kind, const StoredTarget& stored,
                                const std::map<std::size_t, std::string>& bundles);

} // namespace certkeeper::controllers
