#pragma once

#include "pki/certificate.hpp"
#include "pki/name_constraints.hpp"
#include "pki/public_key.hpp"

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace certkeeper::pki {

/// Every subject that we issue has this organization. A CA's organizational units, joined, name its Secret.
inline constexpr std::string_view ourOrganization = "certkeeper";

/// A certificate's policy extensions. A policy is the bytes of its object identifier. A negative count means absent.
struct Policies {
  std::set<std::string> asserted;
  std::map<std::string, std::set<std::string>> mappings;
  std::int64_t requireExplicitAfter = -1;
  std::int64_t inhibitMappingAfter = -1;
  std::int64_t inhibitAnyAfter = -1;
};

/// The parsed fields of a certificate, private to this package. They take far less memory than an X509.
struct Certificate::Facts {
  /// Null if `der` is no certificate.
  [[nodiscard]] static std::shared_ptr<const Facts> read(std::string_view der);

  /// The quoted common name, or else subject, for messages.
  [[nodiscard]] std::string title() const;

  std::string der;
  std::string fingerprint;
  std::string subject;
  std::string subjectDer;
  std::string issuer;
  std::string issuerDer;
  std::string commonName;
  std::string issuerOwner;
  WallTime notBefore;
  WallTime notAfter;
  PublicKey publicKey;
  std::string publicKeyId;
  int signatureAlgorithm = NID_undef;

  bool isVersion3 = false;
  AlternativeNames names;
  std::string subjectKeyIdentifier;
  std::string authorityKeyIdentifier;
  bool isCa = false;
  std::optional<std::uint64_t> maxPathLength;
  bool allowsCertificateSigning = true;
  bool allowsServers = true;
  bool allowsClients = true;
  /// Most certificates have neither of these, and then they are null.
  std::unique_ptr<NameConstraints> nameConstraints;
  std::unique_ptr<Policies> policies;
  /// The name of a critical extension that Go does not understand, or empty.
  std::string unhandledExtension;
  /// Why Go cannot parse the certificate, as in "a negative serial number". It is empty if Go can.
  std::string defect;
  Profile profile;

  /// Remembers the key that verified the signature, because every reconcile checks it again.
  mutable std::string verifiedSignerKeyId;
  mutable std::mutex verifiedSignerMutex;
};

} // namespace certkeeper::pki
