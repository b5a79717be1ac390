#pragma once

#include "secrets/stored.hpp"

namespace certkeeper::secrets {

/// Why a stored leaf is not the one that a spec asks for.
struct Difference {
  enum class Kind {
    /// The Secret's cert-manager annotations name another issuer, or another Certificate.
    Issuer,
    Certificate,
    Key,
    /// The subject, the alternative names, the usages, or whether it is a CA.
    Profile,
    Validity,
  };

  Kind kind = Kind::Profile;
  /// Such as `its key is rsa-2048, not ecdsa-p256`. Safe to print.
  std::string message;
};

/// The first difference, in the order of the kinds. Nothing means that the leaf may stay, whoever issued it.
/// `signerEnd` is when the leaf's signer expires, if that is known: a leaf that ends then may be shorter than asked.
[[nodiscard]] std::optional<Difference> compareWithSpec(const Spec& spec, const SecretData& secret,
                                                        const pki::Certificate& leaf,
                                                        std::optional<WallTime> signerEnd);

/// Whether a self-signed successor is what the spec would give now. A key that the spec keeps may be of any kind.
[[nodiscard]] bool successorMatches(const Spec& spec, const pki::Certificate& successor);

} // namespace certkeeper::secrets
