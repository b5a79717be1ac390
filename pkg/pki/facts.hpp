#pragma once

#include "pki/certificate.hpp"
#include "pki/name_constraints.hpp"
#include "pki/public_key.hpp"

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace certkeeper::pki {

/// In the subject of all that we issue. A CA's organizational units, joined, are its owner.
inline constexpr std::string_view ourOrganization = "certkeeper";

/// All that is ever asked of a certificate, for this package alone. It takes a fraction of the memory of an X509.
struct Certificate::Facts {
  /// Null if `der` is no certificate.
  [[nodiscard]] static std::shared_ptr<const Facts> read(std::string_view der);

  std::string der;
  std::string fingerprint;
  std::string subject;
  std::string subjectDer;
  std::string issuer;
  std::string issuerDer;
  std::string commonName;
  std::string owner;
  WallTime notBefore;
  WallTime notAfter;
  PublicKey publicKey;
  std::string publicKeyId;
  int signatureAlgorithm = NID_undef;

  std::vector<std::string> dnsNames;
  std::vector<std::string> ipAddresses;
  std::string subjectKeyIdentifier;
  bool isCa = false;
  std::optional<std::uint64_t> maxPathLength;
  bool allowsCertificateSigning = true;
  bool allowsServers = true;
  NameConstraints nameConstraints;
  /// The name of a critical extension that Go does not understand, or empty.
  std::string unhandledExtension;
  /// What it has that stops Go from parsing it, or empty.
  std::string defect;

  /// The key that its signature was found to be from. The planner asks at every pass.
  mutable std::string provenSignerKeyId;
  mutable std::mutex provenSignerMutex;
};

} // namespace certkeeper::pki
