#pragma once

#include "base/result.hpp"
#include "pki/certificate.hpp"
#include "pki/key_algorithm.hpp"

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace certkeeper::pki {

/// `Pkcs1` is the form of the key's own type: PKCS#1 for RSA and SEC1 for ECDSA. Ed25519 has only PKCS#8.
enum class KeyEncoding : std::uint8_t { Pkcs8, Pkcs1 };

/// Immutable and cheap to copy. Any thread may use it.
class PrivateKey {
public:
  /// Generating an RSA key can take seconds, so do not call this on the event loop.
  [[nodiscard]] static PrivateKey generate(KeyAlgorithm algorithm);

  /// The first key in a file: PKCS#8, PKCS#1 or SEC1 under any label, in the shapes that `parseCertificates` reads.
  /// An error is worded to follow the file's name, as in "holds no private key", and never quotes the file.
  [[nodiscard]] static Result<PrivateKey> parse(std::string_view text);

  /// Stands for the key of this certificate without holding it. To sign with it or to encode it is a bug, and throws.
  [[nodiscard]] static PrivateKey withheld(const Certificate& certificate);
  [[nodiscard]] bool isWithheld() const;

  [[nodiscard]] std::string pem(KeyEncoding encoding = KeyEncoding::Pkcs8) const;
  [[nodiscard]] std::string der(KeyEncoding encoding) const;
  /// Such as `EC PRIVATE KEY`.
  [[nodiscard]] std::string_view pemLabel(KeyEncoding encoding) const;
  /// It is empty for a type or size of key that certkeeper does not generate.
  [[nodiscard]] std::optional<KeyAlgorithm> algorithm() const;
  /// It equals the `publicKeyId` of the key's certificates.
  [[nodiscard]] const std::string& publicKeyId() const;
  [[nodiscard]] bool matches(const Certificate& certificate) const;

  /// Only this package sees the definition.
  struct Material;
  [[nodiscard]] const Material& material() const;

private:
  explicit PrivateKey(std::shared_ptr<const Material> material) : material_(std::move(material)) {}

  std::shared_ptr<const Material> material_;
};

} // namespace certkeeper::pki
