#pragma once

#include "kube/client.hpp"
#include "secrets/contents.hpp"

#include <array>

/// Reads Secrets and targets from the API's JSON, and makes the bodies of writes to Secrets.
namespace certkeeper::reconcile {

struct StoredObject {
  std::string uid;
  std::string resourceVersion;
  /// The other field managers that have written the fields that we write, if `metadata.managedFields` names any.
  std::string otherWriters;
};

struct StoredSecret : StoredObject {
  secrets::SecretData content;
  std::vector<std::string> ownerUids;
  /// The result of `secrets::requestersOf`.
  secrets::StringMap requesters;
};

struct StoredTarget : StoredObject {
  std::int64_t generation = 0;
  std::vector<targets::ClientConfig> configs;
  /// The entry of `metadata.managedFields` that we should remove, if its kind asks for that.
  std::optional<std::size_t> entryToRelease;
  /// Under the operator, the sorted keys of the certificates that it asks for.
  std::vector<std::string> certificates;
  /// Those of them that have published their CA in it, and whether it was somebody else's object before.
  std::vector<std::string> publishers;
  bool borrowed = false;
};

[[nodiscard]] StoredSecret readSecret(const Json& object);
[[nodiscard]] StoredTarget readTarget(const targets::Kind* kind, const Json& object);

/// A Secret in the certificate's own namespace.
[[nodiscard]] kube::ObjectRef secretRef(const secrets::Spec& spec, const std::string& name);
[[nodiscard]] inline kube::ObjectRef caSecretRef(const secrets::Spec& spec) {
  return {kube::resources::secret, spec.caNs(), spec.caSecret};
}

/// Returns a new Secret if `stored` is null, and otherwise a merge patch that is guarded by its version.
[[nodiscard]] Json secretBody(const secrets::SecretChange& change, const StoredSecret* stored);

} // namespace certkeeper::reconcile
