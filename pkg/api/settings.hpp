#pragma once

#include "secrets/stored.hpp"

#include <span>
#include <variant>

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
  /// `KEY=VALUE`
  std::vector<std::string> secretLabels;
  std::vector<std::string> secretAnnotations;
  /// `server` and `client`
  std::vector<std::string> usages;
  std::string commonName;
  std::vector<std::string> organizations;
  std::vector<std::string> uris;
  /// A domain, a CIDR, `uri:DOMAIN` or `email:DOMAIN`
  std::vector<std::string> caPermittedNames;
  std::vector<std::string> caExcludedNames;
  bool combinedPem = false;
  /// `NAME` or `NAME/KEY`
  std::string pkcs12PasswordSecret;
  /// `modern` or `legacy`
  std::string pkcs12Profile;
  bool refreshMounts = false;
  /// It has no flag, since only the operator checks what the CA's owner allows.
  std::string caNamespace;

  bool operator==(const Settings&) const = default;
};

/// Declares one setting. Its flag, its environment name and its JSON come from this, and a test checks the CRD, the
/// chart and the reference page against it.
struct Setting {
  /// Where `--help` lists the flag.
  enum class Group { Certificate, Rotation, Probes };

  std::variant<std::string Settings::*, std::vector<std::string> Settings::*, bool Settings::*> member;
  /// Its name on the command line, without dashes, and in a ServingCertificate's spec.
  std::string_view flag;
  std::string_view field;
  Group group = Group::Certificate;
  std::string_view placeholder;
  std::string_view help;
  /// The value when the flag is given without one, and the values for shell completion.
  std::string_view implied;
  std::string_view choices;
  /// It is written as KEY=VALUE pairs in a flag, and as an object in JSON.
  bool isMap = false;
  /// What separates the items of a list in one flag. The value of an annotation may hold commas.
  char delimiter = ',';
};

[[nodiscard]] std::span<const Setting> allSettings();

/// The form of a ServingCertificate's spec, which is also stored beside each leaf.
[[nodiscard]] Json toJson(const Settings& settings);
/// Fields of the wrong type read as empty.
[[nodiscard]] Settings settingsFromJson(const Json& json);

/// Checks the settings and fills in their defaults.
[[nodiscard]] Result<secrets::Spec> resolve(const Settings& settings, const std::string& ns,
                                            rotation::Dialect dialect = rotation::Dialect::Flags);

/// The settings with which the leaf in this Secret was issued.
[[nodiscard]] std::optional<Settings> storedSettings(const secrets::SecretData& tls);

} // namespace certkeeper::api
