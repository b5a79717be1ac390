#pragma once

#include "kube/labels.hpp"
#include "pki/profile.hpp"
#include "secrets/stored.hpp"

#include <optional>

/// Which other namespaces a CA signs for, and what it signs for them. docs/shared-ca.md gives the rules.
namespace certkeeper::api {

/// What the owner of a CA allows. Each list but `ipRanges` holds shell patterns, in which `{namespace}` stands for the
/// namespace that asks.
struct CaGrant {
  /// `labels` is null if they are not known, and then no selector matches.
  [[nodiscard]] bool admits(const std::string& ns, const kube::Labels* labels) const;
  bool operator==(const CaGrant&) const = default;

  std::vector<std::string> namespaces;
  std::optional<kube::LabelSelector> selector;

  /// These are allowed besides a namespace's own names.
  std::vector<std::string> dnsNames;
  std::vector<std::string> ipRanges;
  std::vector<std::string> commonNames;
  std::vector<std::string> organizations;
  std::vector<std::string> uris;

  /// It was read from a ServingCertificate's spec, and not from a Secret's annotations.
  bool fromSpec = false;
};

/// Reads `spec.shareCa`.
[[nodiscard]] Result<CaGrant> readCaGrant(const Json& shareCa);
/// Reads a CA Secret's annotations. Without any, the grant admits nobody.
[[nodiscard]] Result<CaGrant> caGrantIn(const secrets::StringMap& annotations);

/// The namespace that asks for a leaf.
struct Requester {
  std::string ns;
  /// The operator's, since a certificate may name any domain.
  std::string clusterDomain;
};

/// Fails for the first identity in the leaf that is not the requester's own and that the grant does not allow. The
/// error names the rule.
[[nodiscard]] Result<> checkIdentities(const CaGrant& grant, const Requester& requester, const pki::Profile& leaf);

} // namespace certkeeper::api
