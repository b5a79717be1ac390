#pragma once

#include "pki/private_key.hpp"
#include "pki/public_key.hpp"

#include <string>

namespace certkeeper::pki {

/// The OpenSSL key behind a PrivateKey, private to this package.
struct PrivateKey::Material {
  explicit Material(openssl::Key owned);

  /// The digest to sign with, which grows with the key. It is null for Ed25519, which hashes the message itself.
  [[nodiscard]] const EVP_MD* digest() const;

  openssl::Key key;
  PublicKey publicKey;
  std::string publicKeyId;
  /// Why Go cannot load the key as it was encoded, with the remedy. Otherwise empty.
  std::string_view goDefect;
};

} // namespace certkeeper::pki
