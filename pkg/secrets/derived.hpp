#pragma once

#include "issuer/request.hpp"
#include "secrets/stored.hpp"

#include <array>

/// All that follows from a TLS Secret's pair and bundle: the key's encoding, the other formats, and cert-manager's
/// label and annotations. A change to these needs no new leaf.
namespace certkeeper::secrets {

inline constexpr auto combinedPemKey = "tls-combined.pem";
inline constexpr auto derKeyKey = "key.der";
inline constexpr auto pkcs12KeystoreKey = "keystore.p12";
inline constexpr auto pkcs12TruststoreKey = "truststore.p12";
inline constexpr auto jksKeystoreKey = "keystore.jks";
inline constexpr auto jksTruststoreKey = "truststore.jks";
inline constexpr std::array derivedKeys{combinedPemKey,      derKeyKey,      pkcs12KeystoreKey,
                                        pkcs12TruststoreKey, jksKeystoreKey, jksTruststoreKey};

/// A change to one Secret. Data keys, labels and annotations that it does not name are left alone.
struct SecretChange {
  /// An empty optional removes the key.
  std::map<std::string, std::optional<std::string>> data;
  /// Ours. An empty value removes the annotation.
  StringMap annotations;
  /// A merge patch for the other `labels` and `annotations`, or null.
  Json metadata;
};

/// What `deriveContents` needs to know of the cluster. `observe` gathers it.
struct DerivedFacts {
  /// Empty if the format is off, or if its password cannot be read.
  std::optional<std::string> pkcs12Password;
  std::optional<std::string> jksPassword;
  /// A copy of the TLS Secret. It is null if there is none, or if nothing is derived or left to remove.
  std::shared_ptr<const SecretData> stored;
};

/// False if the spec asks only for the three PEM files, with the key in PKCS#8.
[[nodiscard]] bool derivesAnything(const Spec& spec);

/// What the TLS Secret needs besides this chain and this bundle in PEM. `pair.chain` is what a server presents.
/// The change has the key, unless it is stored in the right encoding. It removes what the spec no longer asks for.
[[nodiscard]] SecretChange deriveContents(const Spec& spec, const DerivedFacts& facts, const issuer::Pair& pair,
                                          const pki::Certificates& bundle);

enum class Drift {
  None,
  /// `deriveContents` would change the Secret.
  Stale,
  /// It was written with other formats, perhaps by a newer replica.
  OtherSettings,
};

/// It makes no keystore, so it is quick.
[[nodiscard]] Drift driftOf(const Spec& spec, const DerivedFacts& facts, const issuer::Pair& pair,
                            const pki::Certificates& bundle);

} // namespace certkeeper::secrets
