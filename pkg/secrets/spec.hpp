#pragma once

#include "pki/key_algorithm.hpp"
#include "rotation/policy.hpp"
#include "targets/name.hpp"

#include <vector>

namespace certkeeper::secrets {

/// The most DNS names and IP addresses that the settings may list.
inline constexpr std::size_t maxNames = 256;

/// What a certificate's Secrets should hold, and where its bundle goes: its settings, checked and completed.
struct Spec : rotation::Policy {
  std::string service;
  std::vector<std::string> dnsNames;
  std::vector<std::string> ips;
  std::vector<targets::Name> targets;
  /// Empty unless the user chose one.
  std::optional<pki::KeyAlgorithm> keyAlgorithm;
  bool probe = false;
  /// The settings as JSON. They are stored beside each leaf, so that `status` needs no flags.
  std::string settings;

  /// Whether a leaf with these names serves `host`.
  [[nodiscard]] bool serves(std::string_view host) const;
};

} // namespace certkeeper::secrets
