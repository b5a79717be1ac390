#pragma once

#include "base/time.hpp"

#include <optional>
#include <string>

namespace certkeeper::rotation {

/// Which of another tool's Secrets we may take over.
enum class Adoption { None, Tls, All };

/// How messages name a setting: `--tls-validity` or `spec.tlsValidity`.
enum class Dialect { Flags, Resource };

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

  Adoption adopt = Adoption::None;
  bool externalCa = false;
  /// Targets ask for the bundle themselves. Those of other namespaces are then written last, and do not affect
  /// readiness.
  bool targetsOptIn = false;
};

} // namespace certkeeper::rotation
