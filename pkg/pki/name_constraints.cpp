#include "pki/name_constraints.hpp"

#include "base/text.hpp"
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

bool hasValidEscapes(std::string_view text) {
  for (auto at = text.find('%'); at != std::string_view::npos; at = text.find('%', at + 1)) {
    if (at + 2 >= text.size() || !parseUnsigned(text.substr(at + 1, 2), 16)) {
      return false;
    }
  }
  return true;
}

/// A constraint with an `@` is one mailbox, and any other is a domain.
bool coversMailbox(std::string_view constraint, std::string_view address, std::string_view domain) {
  const auto at = constraint.rfind('@');
  if (at == std::string_view::npos) {
    return withinDomain(domain, lowerCase(constraint));
  }
  return constraint.substr(0, at) == address.substr(0, address.rfind('@')) && domainOfMailbox(constraint) == domain;
}

} // namespace

std::vector<std::string> NameConstraints::violations(const AlternativeNames& names) const {
  std::vector<std::string> refused;
  const auto check = [&](const std::string& name, bool wellFormed, auto kind, const auto& covers) {
    if (!wellFormed || std::ranges::any_of(excluded.*kind, covers) ||
        (!(permitted.*kind).empty() && std::ranges::none_of(permitted.*kind, covers))) {
      refused.push_back(name);
    }
  };
  for (const auto& given : names.dnsNames) {
    const auto name = lowerCase(given);
    const auto reaches = [&name](const std::string& domain) { return wildcardReaches(name, domain); };
    check(name, isGoDomain(name) && std::ranges::none_of(excluded.dnsNames, reaches), &AlternativeNames::dnsNames,
          [&name](const std::string& domain) { return withinDomain(name, domain); });
  }
  for (const auto& address : names.ipAddresses) {
    check(address, true, &AlternativeNames::ipAddresses,
          [bytes = ipToBytes(address)](const std::string& range) { return withinRange(bytes, range); });
  }
  for (const auto& address : names.emailAddresses) {
    const auto domain = domainOfMailbox(address);
    check(address, domain.has_value(), &AlternativeNames::emailAddresses,
          [&](const std::string& constraint) { return coversMailbox(constraint, address, *domain); });
  }
  for (const auto& uri : names.uris) {
    const auto host = hostOfUri(uri).value_or("");
    // Go 1.26 refuses a URI without a domain under any constraint, and earlier releases only under one on URIs.
    const bool hasDomain = !host.empty() && ipToBytes(host).empty();
    check(uri, hasDomain || (permitted.uris.empty() && excluded.uris.empty()), &AlternativeNames::uris,
          [&host](const std::string& domain) { return withinDomain(host, domain); });
  }
  return refused;
}

bool isGoDomain(std::string_view domain) {
  return !domain.starts_with('.') && !domain.ends_with('.') && domain.find("..") == std::string_view::npos &&
         std::ranges::all_of(domain, [](char c) { return c > ' ' && c <= '~'; });
}

std::optional<std::string> domainOfMailbox(std::string_view address) {
  const auto at = address.starts_with('"') ? address.rfind('@') : address.find('@');
  const auto local = address.substr(0, at);
  const bool quoted = local.size() > 1 && local.starts_with('"') && local.ends_with('"');
  const bool plain =
      !local.empty() && isGoDomain(local) && local.find_first_of("\"(),:;<>[]") == std::string_view::npos;
  if (at == std::string_view::npos || (!quoted && !plain) || !isGoDomain(address.substr(at + 1))) {
    return std::nullopt;
  }
  return lowerCase(address.substr(at + 1));
}

std::optional<std::string> hostOfUri(std::string_view uri) {
  constexpr auto absent = std::string_view::npos;
  const auto fragment = uri.substr(std::min(uri.find('#'), uri.size()));
  auto rest = uri.substr(0, uri.find_first_of("?#"));
  if (std::ranges::any_of(uri.substr(0, uri.find('#')), [](unsigned char c) { return std::iscntrl(c) != 0; }) ||
      !hasValidEscapes(fragment)) {
    return std::nullopt;
  }
  if (const auto colon = rest.find_first_of(":/"); colon != absent && rest[colon] == ':') {
    const auto scheme = lowerCase(rest.substr(0, colon));
    if (scheme.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789+-.") != absent || scheme < "a") {
      return std::nullopt;
    }
    rest.remove_prefix(colon + 1);
    if (!rest.starts_with('/')) {
      return "";
    }
  }
  const auto authority = rest.starts_with("//") ? rest.substr(2, rest.find('/', 2) - 2) : "";
  auto host = authority.substr(authority.rfind('@') + 1);
  if (!hasValidEscapes(rest) || !isGoDomain(host) || authority.find_first_of(" \\^`{|}") != absent ||
      host.find('%') != absent) {
    return std::nullopt;
  }
  if (const auto colon = host.rfind(':'); colon != absent && !host.ends_with(']')) {
    if (host.find_first_not_of("0123456789", colon + 1) != absent) {
      return std::nullopt;
    }
    host = host.substr(0, colon);
  }
  if (host.find('[') != absent && ipToBytes(host).empty()) {
    return std::nullopt;
  }
  return lowerCase(host);
}

} // namespace certkeeper::pki
