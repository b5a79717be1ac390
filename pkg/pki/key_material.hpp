#pragma once

#include "pki/private_key.hpp"
#include "pki/public_key.hpp"

#include <map>
#include <mutex>
#include <string>

namespace certkeeper::pki {

/// The OpenSSL key behind a PrivateKey, private to this package.
struct PrivateKey::Material {
  explicit Material(openssl::Key owned);
  explicit Material(const Certificate::Facts& certificate);

  /// The digest to sign with, which grows with the key. It is null for Ed25519, which hashes the message itself.
  [[nodiscard]] const EVP_MD* digest() const;

  /// Null if the key is withheld.
  openssl::Key key;
  PublicKey publicKey;
  std::string publicKeyId;
  /// Why Go cannot load the key as it was encoded, with the remedy. Otherwise empty.
  std::string_view goDefect;

  /// Remembers the key's DER, because OpenSSL needs longer to encode a key than to make one.
  mutable std::map<KeyEncoding, std::string> encoded;
  mutable std::mutex encodedMutex;
};

} // namespace certkeeper::pki
