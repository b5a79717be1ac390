#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace certkeeper::pki {

/// The four kinds of subject alternative name that Go reads.
struct AlternativeNames {
  [[nodiscard]] std::size_t size() const {
    return dnsNames.size() + ipAddresses.size() + emailAddresses.size() + uris.size();
  }
  bool operator==(const AlternativeNames&) const = default;

  /// Those that are read from a certificate are in lower case.
  std::vector<std::string> dnsNames;
  std::vector<std::string> ipAddresses;
  std::vector<std::string> emailAddresses;
  std::vector<std::string> uris;
};

/// The names that may appear below a CA. If no name of a kind is permitted explicitly, all of that kind are.
/// A domain with a leading dot stands for its subdomains alone. An IP range is an address's bytes and then its mask's.
struct NameConstraints {
  /// Those of `names` that are not allowed. A malformed name is never allowed.
  [[nodiscard]] std::vector<std::string> violations(const AlternativeNames& names) const;
  [[nodiscard]] bool empty() const { return permitted.size() + excluded.size() == 0; }
  bool operator==(const NameConstraints&) const = default;

  AlternativeNames permitted;
  AlternativeNames excluded;
};

/// Go's loose syntax for a domain: no empty label, and only visible ASCII. The empty domain is valid.
[[nodiscard]] bool isGoDomain(std::string_view domain);
/// In lower case. Nothing if Go cannot parse the address.
[[nodiscard]] std::optional<std::string> domainOfMailbox(std::string_view address);
/// In lower case, without a port, and empty for a URI such as `urn:a`. Nothing if Go cannot parse the URI.
[[nodiscard]] std::optional<std::string> hostOfUri(std::string_view uri);

} // namespace certkeeper::pki
