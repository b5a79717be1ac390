#include "pki/name_constraints.hpp"

#include "pki/names.hpp"

#include <algorithm>

namespace certkeeper::pki {
namespace {

bool withinDomain(std::string_view name, std::string_view domain) {
  if (domain.empty() || name == domain) {
    return true;
  }
  return name.ends_with(domain) && (domain.starts_with('.') || name[name.size() - domain.size() - 1] == '.');
}

/// `*.example.com` stands for `secret.example.com` too.
bool wildcardReaches(std::string_view name, std::string_view domain) {
  const auto dot = domain.find('.');
  return name.starts_with("*.") && dot != std::string_view::npos && name.substr(1) == domain.substr(dot);
}

bool withinRange(std::string_view address, std::string_view range) {
  if (range.size() != address.size() * 2) {
    return false;
  }
  for (std::size_t index = 0; index < address.size(); ++index) {
    if (((address[index] ^ range[index]) & range[address.size() + index]) != 0) {
      return false;
    }
  }
  return true;
}

} // namespace

bool NameConstraints::allowsDnsName(std::string_view name) const {
  const auto holds = [name](const std::string& domain) { return withinDomain(name, domain); };
  const auto touches = [&](const std::string& domain) { return holds(domain) || wildcardReaches(name, domain); };
  return std::ranges::none_of(excluded.domains, touches) &&
         (permitted.domains.empty() || std::ranges::any_of(permitted.domains, holds));
}

bool NameConstraints::allowsIp(std::string_view address) const {
  const auto bytes = ipToBytes(address);
  const auto holds = [&bytes](const std::string& range) { return withinRange(bytes, range); };
  return std::ranges::none_of(excluded.ranges, holds) &&
         (permitted.ranges.empty() || std::ranges::any_of(permitted.ranges, holds));
}

} // namespace certkeeper::pki
