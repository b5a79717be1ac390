#pragma once

#include "pki/private_key.hpp"

#include <cstdint>

/// Writes the files from which Java and .NET load keys and CAs. They are salted, so no two calls give the same bytes.
namespace certkeeper::pki {

/// How a PKCS#12 file is protected. The names are cert-manager's.
enum class Pkcs12Profile : std::uint8_t {
  /// 40-bit RC2 for certificates, 3DES for the key, and HMAC-SHA-1.
  LegacyRc2,
  /// 3DES and HMAC-SHA-1.
  LegacyDes,
  /// AES-256-CBC with PBKDF2, and HMAC-SHA-256.
  Modern2023,
  /// The same with PBMAC1, from RFC 9579.
  Modern2026,
};

/// `chain` starts with the key's certificate. A password is UTF-8.
[[nodiscard]] std::string pkcs12Keystore(const PrivateKey& key, const Certificates& chain, std::string_view password,
                                         Pkcs12Profile profile);
/// Java reads each CA as a trusted entry. They are named `ca`, `ca-1` and so on.
[[nodiscard]] std::string pkcs12Truststore(const Certificates& cas, std::string_view password, Pkcs12Profile profile);

/// The key and its chain are the entry `alias`, which may have up to 65,535 bytes, and `cas` are trusted entries.
[[nodiscard]] std::string jksKeystore(const PrivateKey& key, const Certificates& chain, std::string_view alias,
                                      const Certificates& cas, std::string_view password);
[[nodiscard]] std::string jksTruststore(const Certificates& cas, std::string_view password);

} // namespace certkeeper::pki
