#pragma once

#include "secrets/contents.hpp"

/// A self-signed certificate is CA and leaf in one Secret. Pods mount its `tls.crt` and `tls.key`, so its successor
/// waits in `next.crt` and `next.key` until the switch.
namespace certkeeper::secrets {

/// The change that puts `successor` beside the stored certificate, and in the bundle.
[[nodiscard]] SecretChange stagedContents(const Spec& spec, Observation observation, rotation::WriteCa write,
                                          const issuer::Pair& successor);

/// The Secret that this change would create.
[[nodiscard]] SecretData asNewSecret(const SecretChange& change);

} // namespace certkeeper::secrets
