#pragma once

#include "pki/key_algorithm.hpp"
#include "pki/openssl.hpp"

#include <optional>
#include <string>

namespace certkeeper::pki {

/// A public key as plain bytes, for this package alone. It keeps clear of OpenSSL's slow encoders and decoders.
class PublicKey {
public:
  PublicKey() = default;
  [[nodiscard]] static PublicKey read(const X509_PUBKEY* info);
  [[nodiscard]] static PublicKey of(EVP_PKEY* key);

  [[nodiscard]] bool write(X509_PUBKEY* info) const;
  /// Null if the bytes are no key.
  [[nodiscard]] openssl::Key load() const;

  [[nodiscard]] const std::string& bytes() const { return bytes_; }
  [[nodiscard]] bool isRsa() const { return type_ == NID_rsaEncryption; }
  [[nodiscard]] std::optional<KeyAlgorithm> algorithm() const;
  /// What sort of key it is, if Go refuses that sort. Otherwise empty.
  [[nodiscard]] std::string refusal() const;

private:
  int type_ = NID_undef;
  int curve_ = NID_undef;
  int modulusBits_ = 0;
  std::string bytes_;
};

} // namespace certkeeper::pki
