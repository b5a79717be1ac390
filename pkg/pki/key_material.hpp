#pragma once

#include "pki/private_key.hpp"
#include "pki/public_key.hpp"

#include <string>

namespace certkeeper::pki {

/// For this package alone.
struct PrivateKey::Material {
  explicit Material(openssl::Key owned);

  /// What to hash with when signing. Null for Ed25519, which does its own.
  [[nodiscard]] const EVP_MD* digest() const;

  openssl::Key key;
  PublicKey publicKey;
  std::string publicKeyId;
  /// Why Go cannot load the key as it was encoded, with the remedy. Otherwise empty.
  std::string_view goDefect;
};

} // namespace certkeeper::pki
