#pragma once

#include "pki/key_algorithm.hpp"
#include "rotation/policy.hpp"
#include "secrets/extras.hpp"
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
  /// The user's `labels` and `annotations` for both Secrets, as in an object's metadata. Null if there are none.
  Json metadata;
  /// The CA Secret has another name than the default, which may be a typing mistake for one that exists.
  bool namesCaSecret = false;
  /// The settings as JSON. They are stored beside each leaf, so that `status` needs no flags.
  std::string settings;
  /// They are also stored without a new leaf. Only `run` does that: an `ensure` may have been given only some of the
  /// flags.
  bool updatesStoredSettings = false;
  /// Never null.
  std::shared_ptr<const Extras> extras = noExtras();

  /// What a new leaf says.
  [[nodiscard]] pki::Profile profile() const;
  /// How long before it is issued a leaf becomes valid. cert-manager's leaves last exactly their duration.
  [[nodiscard]] Duration backdatedBy() const { return extras->certManager ? Duration() : pki::backdate; }
  /// False for a leaf whose usages leave out TLS servers.
  [[nodiscard]] bool isForServers() const;
  /// Whether a leaf with these names serves `host`.
  [[nodiscard]] bool serves(std::string_view host) const;
};

} // namespace certkeeper::secrets
