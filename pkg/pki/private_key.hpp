#pragma once

#include "base/result.hpp"
#include "pki/certificate.hpp"
#include "pki/key_algorithm.hpp"

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace certkeeper::pki {

/// Immutable and cheap to copy. Any thread may use it.
class PrivateKey {
public:
  /// RSA takes up to seconds: call this off the loop's thread.
  [[nodiscard]] static PrivateKey generate(KeyAlgorithm algorithm);

  /// The first key in a file: PKCS#8, PKCS#1 or SEC1 under any label, in the shapes that `parseCertificates` reads.
  /// An error goes on from the name of the file ("holds no private key"), and never quotes it.
  [[nodiscard]] static Result<PrivateKey> parse(std::string_view text);

  /// PKCS#8.
  [[nodiscard]] std::string pem() const;
  /// Empty for a key that is none of the six.
  [[nodiscard]] std::optional<KeyAlgorithm> algorithm() const;
  /// Equal to that of the key's certificates.
  [[nodiscard]] const std::string& publicKeyId() const;
  [[nodiscard]] bool matches(const Certificate& certificate) const;

  /// Defined for this package alone.
  struct Material;
  [[nodiscard]] const Material& material() const { return *material_; }

private:
  explicit PrivateKey(std::shared_ptr<const Material> material) : material_(std::move(material)) {}

  std::shared_ptr<const Material> material_;
};

} // namespace certkeeper::pki
