#pragma once

#include "base/time.hpp"
#include "pki/key_algorithm.hpp"
#include "pki/profile.hpp"

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace certkeeper::pki {

/// It is immutable and cheap to copy. Its names are untrusted text, so pass them through `printable`.
class Certificate {
public:
  /// Reads the certificate at the start of `der`. For files, see `parseCertificates`.
  [[nodiscard]] static std::optional<Certificate> fromDer(std::string_view der);

  [[nodiscard]] const std::string& der() const;
  /// One block, with lines of 64 characters and a final newline.
  [[nodiscard]] std::string pem() const;
  /// SHA-256 of the DER, in lower-case hex.
  [[nodiscard]] const std::string& fingerprint() const;
  /// The serial number, in upper-case hex, as openssl prints it. It is empty if the certificate is not strict DER.
  [[nodiscard]] std::string serial() const;

  /// Such as `O=Example, CN=Example Root`.
  [[nodiscard]] const std::string& subject() const;
  [[nodiscard]] const std::string& issuer() const;
  [[nodiscard]] const std::string& commonName() const;
  /// For a CA that certkeeper made, the `namespace/name` of its Secret. Otherwise empty.
  [[nodiscard]] const std::string& owner() const;
  /// The `owner` of the CA that it names as its issuer.
  [[nodiscard]] const std::string& issuerOwner() const;

  [[nodiscard]] WallTime notBefore() const;
  /// The last moment at which it is valid.
  [[nodiscard]] WallTime notAfter() const;

  /// Go skips a certificate that it cannot parse in a bundle, and refuses it in a handshake.
  [[nodiscard]] bool goCanParse() const;
  /// It says CA:TRUE, or is a self-issued version 1 certificate, which Go accepts as a root.
  [[nodiscard]] bool isCa() const;
  [[nodiscard]] bool isSelfSigned() const;
  /// Checks the issuer name and the signature, but not whether `signer` is allowed to sign.
  [[nodiscard]] bool issuedBy(const Certificate& signer) const;

  /// The names are in lower case.
  [[nodiscard]] const std::vector<std::string>& dnsNames() const;
  /// The addresses are in the form that `normalizeIp` returns.
  [[nodiscard]] const std::vector<std::string>& ipAddresses() const;
  /// Whether Go accepts it for this DNS name or IP address. The common name does not count.
  [[nodiscard]] bool covers(std::string_view host) const;

  /// Its subject, names, usages and constraints.
  [[nodiscard]] const Profile& profile() const;
  [[nodiscard]] const NameConstraints& nameConstraints() const;

  /// It is empty for a type or size of key that certkeeper does not generate.
  [[nodiscard]] std::optional<KeyAlgorithm> keyAlgorithm() const;
  /// SHA-256 of the public key, in hex.
  [[nodiscard]] const std::string& publicKeyId() const;

  friend bool operator==(const Certificate& left, const Certificate& right) {
    return left.fingerprint() == right.fingerprint();
  }

  /// Only this package sees the definition.
  struct Facts;
  [[nodiscard]] const Facts& facts() const { return *facts_; }

private:
  explicit Certificate(std::shared_ptr<const Facts> facts) : facts_(std::move(facts)) {}

  std::shared_ptr<const Facts> facts_;
};

using Certificates = std::vector<Certificate>;

} // namespace certkeeper::pki
