#pragma once

#include "base/result.hpp"
#include "base/time.hpp"
#include "pki/key_algorithm.hpp"
#include "rotation/target_name.hpp"

#include <nlohmann/json_fwd.hpp>

#include <optional>
#include <string>
#include <vector>

namespace certkeeper::rotation {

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
[[nodiscard]] nlohmann::json toJson(const Settings& settings);
/// Fields of another type read as empty.
[[nodiscard]] Settings settingsFromJson(const nlohmann::json& json);

enum class Adoption { None, Tls, All };

/// The TLS Secret's data keys.
struct SecretKeys {
  std::string certificate = "tls.crt";
  std::string key = "tls.key";
  std::string bundle = "ca.crt";

  bool operator==(const SecretKeys&) const = default;
};

/// Settings that have been checked and completed.
struct Spec {
  std::string ns;
  std::string service;
  std::string caSecret;
  std::string tlsSecret;
  std::vector<std::string> dnsNames;
  std::vector<std::string> ips;
  std::vector<TargetName> targets;

  Duration caValidity{};
  Duration tlsValidity{};
  Duration caRenewBefore{};
  Duration renewBefore{};
  Duration propagationDelay{};
  std::optional<Duration> retireAfter;
  /// In [0, 1): how far into the last tenth of their waiting time this certificate's renewals are brought forward.
  double spread = 0;

  /// Only if the user chose one.
  std::optional<pki::KeyAlgorithm> keyAlgorithm;
  Adoption adopt = Adoption::None;
  bool externalCa = false;
  bool probe = false;
  SecretKeys keys;
  /// Any namespace may add targets, so those of other namespaces come last and do not count toward soundness.
  bool targetsOptIn = false;

  /// Whether a leaf with these names serves `host`.
  [[nodiscard]] bool serves(std::string_view host) const;
  /// It is in another namespace, whose users must have no say in this certificate.
  [[nodiscard]] bool isForeign(const TargetName& target) const { return !target.ns.empty() && target.ns != ns; }
};

/// How errors name a setting: `--tls-validity` or `spec.tlsValidity`.
enum class Dialect { Flags, Resource };

inline constexpr std::size_t maxNames = 256;

[[nodiscard]] Result<Spec> resolve(const Settings& settings, const std::string& ns, Dialect dialect = Dialect::Flags);

} // namespace certkeeper::rotation
