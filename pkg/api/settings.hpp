#pragma once

#include "secrets/stored.hpp"

namespace certkeeper::api {

/// A certificate as the user describes it, in flags or in a ServingCertificate. Empty means the default.
struct Settings {
  std::string service;
  std::string clusterDomain;
  std::vector<std::string> dnsNames;
  std::vector<std::string> ips;
  std::string caSecret;
  std::string tlsSecret;
  std::vector<std::string> inject;
  std::string caValidity;
  std::string tlsValidity;
  std::string renewBefore;
  std::string caRenewBefore;
  std::string keyAlgorithm;
  std::string propagationDelay;
  std::string retireAfter;
  /// `all` or `tls`
  std::string adopt;
  /// `cert=KEY,key=KEY,ca=KEY`
  std::string secretKeys;
  bool externalCa = false;
  bool probe = false;

  bool operator==(const Settings&) const = default;
};

/// The form of a ServingCertificate's spec, which is also stored beside each leaf.
[[nodiscard]] Json toJson(const Settings& settings);
/// Fields of another type read as empty.
[[nodiscard]] Settings settingsFromJson(const Json& json);

/// Checks the settings and fills in their defaults.
[[nodiscard]] Result<secrets::Spec> resolve(const Settings& settings, const std::string& ns,
                                            rotation::Dialect dialect = rotation::Dialect::Flags);

/// The settings with which the leaf in this Secret was issued.
[[nodiscard]] std::optional<Settings> storedSettings(const secrets::SecretData& tls);

} // namespace certkeeper::api
