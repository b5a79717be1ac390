#pragma once

#include "targets/kinds.hpp"

namespace certkeeper::targets {

/// An object asks the operator for a bundle by listing ServingCertificates in this annotation.
inline constexpr auto injectAnnotation = "certkeeper.dev/inject-ca-from";

/// Names one target.
struct Name {
  /// It points into `kinds()`.
  const Kind* kind = kinds().data();
  /// It is empty for a cluster-scoped kind.
  std::string ns;
  std::string name;

  [[nodiscard]] static Name of(const kube::ObjectRef& ref) { return {kindOf(ref.resource), ref.ns, ref.name}; }
  [[nodiscard]] kube::ObjectRef ref() const { return {kind->resource, ns, name}; }
  /// `crd/NAME`, `configmap/NS/NAME`: the form that `parseName` reads.
  [[nodiscard]] std::string text() const;

  /// The users of another namespace must not be able to hold up the rotation of a certificate in
  /// `certificateNamespace`.
  [[nodiscard]] bool holdsUpSwitchOf(std::string_view certificateNamespace) const {
    return kind->gate == Gate::Always || ns == certificateNamespace;
  }

  auto operator<=>(const Name&) const = default;
};

/// Reads `KIND/NAME`, with any of kubectl's spellings of the kind. A namespaced target is in `ns` unless it names
/// another.
[[nodiscard]] Result<Name> parseName(std::string_view text, std::string_view ns);

} // namespace certkeeper::targets
