#pragma once

#include "kube/client.hpp"
#include "secrets/contents.hpp"

#include <array>

/// Secrets and targets, between the API's JSON and the planner's views.
namespace certkeeper::reconcile {

struct StoredObject {
  std::string uid;
  std::string resourceVersion;
  /// Who else has written what we keep in it, from its managedFields. Empty if they do not tell.
  std::string otherWriters;
};

struct StoredSecret : StoredObject {
  secrets::SecretData content;
  std::vector<std::string> ownerUids;
};

struct StoredTarget : StoredObject {
  std::int64_t generation = 0;
  std::vector<targets::ClientConfig> configs;
};

[[nodiscard]] StoredSecret readSecret(const Json& object);
[[nodiscard]] StoredTarget readTarget(const targets::Kind* kind, const Json& object);

[[nodiscard]] kube::ObjectRef secretRef(const secrets::Spec& spec, const std::string& name);

/// A new Secret if `stored` is null, and otherwise a merge patch that is guarded by its version.
[[nodiscard]] Json secretBody(const secrets::SecretChange& change, const StoredSecret* stored);

} // namespace certkeeper::reconcile
