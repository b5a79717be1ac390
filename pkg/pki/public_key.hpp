#pragma once

#include "pki/key_algorithm.hpp"
#include "pki/openssl.hpp"

#include <optional>
#include <string>

namespace certkeeper::pki {

/// OpenSSL refuses to use a larger RSA key.
inline constexpr int maxRsaBits = 16384;

/// A public key as plain bytes, private to this package. It avoids OpenSSL's slow encoders and decoders.
class PublicKey {
public:
  PublicKey() = default;
  [[nodiscard]] static PublicKey read(const X509_PUBKEY* info);
  [[nodiscard]] static PublicKey of(EVP_PKEY* key);

  [[nodiscard]] bool write(X509_PUBKEY* info) const;

  [[nodiscard]] const std::string& bytes() const { return bytes_; }
  [[nodiscard]] bool isRsa() const { return type_ == NID_rsaEncryption; }
  [[nodiscard]] std::optional<KeyAlgorithm> algorithm() const;
  /// Zero for another type of key.
  [[nodiscard]] int rsaBits() const { return modulusBits_; }

  /// Such as "a key on the curve secp256k1", if Go verifies no signature with such a key. Otherwise empty.
  [[nodiscard]] std::string unsupportedKind() const;
  /// These are worded to follow "has" or "holds". They are empty if a CA, or a server, can use the key.
  [[nodiscard]] std::string whyCannotSign() const;
  [[nodiscard]] std::string whyCannotServe() const;
  /// For an elliptic key of a supported kind.
  [[nodiscard]] bool isOnItsCurve() const;
  /// False for a key that could make one signature check take more than a few milliseconds. Go uses none of those,
  /// except RSA keys over `maxRsaBits`.
  [[nodiscard]] bool isQuickToVerifyWith() const;

private:
  int type_ = NID_undef;
  int curve_ = NID_undef;
  int modulusBits_ = 0;
  int exponentBits_ = 0;
  std::string bytes_;
};

} // namespace certkeeper::pki
