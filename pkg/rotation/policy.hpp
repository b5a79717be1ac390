#pragma once

#include "base/time.hpp"

#include <optional>
#include <string>

namespace certkeeper::rotation {

/// Which of another tool's Secrets we may take over. `InPlace` takes the TLS Secret, and keeps its certificate if that
/// matches the spec.
enum class Adoption { None, Tls, All, InPlace };

/// What the reader of a message has configured: flags, a ServingCertificate, or a cert-manager Certificate.
enum class Dialect { Flags, Resource, CertManager };

/// The data keys of the TLS Secret.
struct SecretKeys {
  std::string certificate = "tls.crt";
  std::string key = "tls.key";
  std::string bundle = "ca.crt";

  bool operator==(const SecretKeys&) const = default;
};

/// The part of a certificate's spec that the planner needs.
struct Policy {
  std::string ns;
  std::string caSecret;
  /// Empty unless the CA Secret is in another namespace. We then sign with it, and never write it.
  std::string caNamespace;
  std::string tlsSecret;
  SecretKeys keys;

  Duration caValidity{};
  Duration tlsValidity{};
  Duration caRenewBefore{};
  Duration renewBefore{};
  Duration propagationDelay{};
  std::optional<Duration> retireAfter;
  /// In [0, 1). Renewals come early by this share of a tenth of the waiting time, so that they do not all fall
  /// together.
  double spread = 0;
  /// Under `Adoption::InPlace` a stored leaf may have any lifetime. If this is not 0, it is due with this share left.
  double renewShare = 0;
  /// False if a certificate is never renewed for its age.
  bool renews = true;

  Adoption adopt = Adoption::None;
  bool externalCa = false;
  /// The certificate is its own root, and `caSecret` is `tlsSecret`. Its successor waits in the same Secret.
  bool selfSigned = false;
  /// Every webhook of a target gets the bundle, whatever host it calls.
  bool injectsEveryWebhook = false;
  /// Targets ask for the bundle themselves. Those of other namespaces are then written last, and do not affect
  /// readiness.
  bool targetsOptIn = false;
  /// The server gets files that we write, in a shape that it loads, and need not mount the TLS Secret.
  bool writesFiles = false;
  Dialect dialect = Dialect::Flags;

  [[nodiscard]] const std::string& caNs() const { return caNamespace.empty() ? ns : caNamespace; }
  [[nodiscard]] bool caIsForeign() const { return caNs() != ns; }
  /// The CA Secret as `namespace/name`.
  [[nodiscard]] std::string caKey() const { return caNs() + '/' + caSecret; }

  /// Returns the name by which the user knows a setting: `--retire-after` or `spec.retireAfter`. A message that can
  /// concern a cert-manager Certificate must also give `inCertManager`, or leave out its advice if the name is empty.
  [[nodiscard]] std::string setting(std::string_view flag, std::string_view field,
                                    std::string_view inCertManager = {}) const {
    if (dialect == Dialect::CertManager) {
      return std::string(inCertManager);
    }
    return dialect == Dialect::Flags ? "--" + std::string(flag) : "spec." + std::string(field);
  }
  [[nodiscard]] std::string adoptSetting() const { return setting("adopt", "adopt"); }
  [[nodiscard]] std::string retireAfterSetting() const { return setting("retire-after", "retireAfter"); }
  [[nodiscard]] std::string tlsSecretSetting() const { return setting("tls-secret", "tlsSecret", "spec.secretName"); }
  [[nodiscard]] std::string caSecretSetting() const {
    return setting("ca-secret", "caSecret", "the issuer's spec.ca.secretName");
  }
  /// Starts the advice for a bundle that is too large. It is empty if the user has no such setting.
  [[nodiscard]] std::string retireSoonerOr() const {
    const auto name = retireAfterSetting();
    return name.empty() ? "" : "set " + name + " to drop old CAs sooner, or ";
  }
};

} // namespace certkeeper::rotation
