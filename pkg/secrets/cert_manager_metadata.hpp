#pragma once

#include "secrets/difference.hpp"

/// The label and the annotations that cert-manager puts on a Secret, and that it and other tools read.
namespace certkeeper::secrets {

/// The Secret's `labels` and `annotations`. An annotation that this leaf must not have is null.
/// Without `identity`, those that name the Certificate and its issuer are left out.
[[nodiscard]] Json certManagerMetadata(const CertManagerIdentity* identity, const pki::Certificate& leaf);

/// How the Secret's annotations contradict the identity. An annotation that is absent contradicts nothing.
[[nodiscard]] std::optional<Difference> compareIdentity(const CertManagerIdentity& identity, const SecretData& secret);

} // namespace certkeeper::secrets
