#pragma once

#include "base/time.hpp"
#include "pki/key_algorithm.hpp"
#include "pki/name_constraints.hpp"
#include "pki/subject.hpp"

#include <cstdint>
#include <optional>
#include <set>

namespace certkeeper::pki {

/// Go allows no clock skew, so `notBefore` is usually set this far in the past.
inline constexpr Duration backdate = 1h;

/// Each has the number of its bit in the keyUsage extension.
enum class KeyUsage : std::uint8_t {
  DigitalSignature,
  ContentCommitment,
  KeyEncipherment,
  DataEncipherment,
  KeyAgreement,
  CertSign,
  CrlSign,
  EncipherOnly,
  DecipherOnly,
};

enum class ExtendedUsage : std::uint8_t {
  Any,
  ServerAuth,
  ClientAuth,
  CodeSigning,
  EmailProtection,
  IpsecEndSystem,
  IpsecTunnel,
  IpsecUser,
  TimeStamping,
  OcspSigning,
  MicrosoftSgc,
  NetscapeSgc,
};

/// What a certificate says, besides its key, its issuer and its dates. An empty list leaves its extension out.
struct Profile {
  /// If it is empty, the alternative names are marked critical.
  Subject subject;
  AlternativeNames names;
  /// Their values are UTF8Strings.
  std::vector<Attribute> otherNames;
  std::set<KeyUsage> keyUsages;
  std::set<ExtendedUsage> extendedUsages;

  /// A CA needs `KeyUsage::CertSign` too.
  bool isCa = false;
  std::optional<int> maxPathLength;
  /// `parseIpRange` gives the form of an IP range.
  NameConstraints nameConstraints;
  bool nameConstraintsAreCritical = false;

  std::vector<std::string> crlDistributionPoints;
  std::vector<std::string> ocspServers;
  std::vector<std::string> issuingCertificateUrls;

  /// How long before it is issued the certificate becomes valid.
  Duration backdatedBy = backdate;

  bool operator==(const Profile&) const = default;
};

/// What a server gets unless more is asked for. The names are normalised.
[[nodiscard]] Profile serverProfile(std::vector<std::string> dnsNames, std::vector<std::string> ipAddresses,
                                    KeyAlgorithm algorithm);

/// Fails for what a certificate cannot hold or Go cannot read, such as a malformed URI. The error quotes the value.
[[nodiscard]] Result<void> checkProfile(const Profile& profile);

/// Turns `10.0.0.0/8` into the form that `NameConstraints` holds, and back.
[[nodiscard]] Result<std::string> parseIpRange(std::string_view cidr);
[[nodiscard]] std::string formatIpRange(std::string_view range);

} // namespace certkeeper::pki
