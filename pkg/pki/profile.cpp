#include "pki/profile.hpp"

#include "base/text.hpp"
#include "pki/facts.hpp"
#include "pki/names.hpp"

#include <algorithm>
#include <bit>

namespace certkeeper::pki {
namespace {

bool isVisibleAscii(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) { return c > ' ' && c <= '~'; });
}

bool isUri(std::string_view text) { return isVisibleAscii(text) && hostOfUri(text); }
bool isMailbox(std::string_view text) { return isVisibleAscii(text) && domainOfMailbox(text); }
bool isAddress(std::string_view text) { return !ipToBytes(text).empty(); }
bool isRange(std::string_view range) { return range.size() == 8 || range.size() == 32; }

bool isConstraintDomain(std::string_view text) {
  return isGoDomain(text.starts_with('.') && text.size() > 1 ? text.substr(1) : text);
}
bool isMailConstraint(std::string_view text) {
  return text.find('@') == std::string_view::npos ? isConstraintDomain(text) : isMailbox(text);
}
bool isUriConstraint(std::string_view text) { return isConstraintDomain(text) && !isAddress(text); }

/// Remembers the first value that is wrong.
struct ProfileCheck {
  void each(const std::vector<std::string>& values, bool (*isValid)(std::string_view), std::string_view kind) {
    const auto wrong = std::ranges::find_if_not(values, isValid);
    if (result && wrong != values.end()) {
      result = fail("{} is not a valid {}", quote(*wrong), kind);
    }
  }

  void attributes(const std::vector<Attribute>& parts) {
    for (const auto& [oid, value] : parts) {
      each({oid}, isObjectIdentifier, "object identifier, such as 1.3.6.1.4.1.311.20.2.3");
      each({value}, openssl::isUtf8, "UTF-8 string");
    }
  }

  void subtrees(const AlternativeNames& names) {
    each(names.dnsNames, isConstraintDomain, "domain");
    each(names.ipAddresses, isRange, "IP range");
    each(names.emailAddresses, isMailConstraint, "email address or domain");
    each(names.uris, isUriConstraint, "domain");
  }

  Result<void> result;
};

} // namespace

Profile serverProfile(std::vector<std::string> dnsNames, std::vector<std::string> ipAddresses, KeyAlgorithm algorithm) {
  // The fallback contains a space, so that no verifier checks it against name constraints as a host name.
  const auto fitting =
      std::ranges::find_if(dnsNames, [](const std::string& host) { return host.size() <= maxAttributeLength; });
  Profile profile{.subject = makeSubject({.commonName = fitting == dnsNames.end() ? "certkeeper server" : *fitting,
                                          .organizations = {std::string(ourOrganization)}}),
                  .keyUsages = {KeyUsage::DigitalSignature},
                  .extendedUsages = {ExtendedUsage::ServerAuth}};
  profile.names = {.dnsNames = std::move(dnsNames), .ipAddresses = std::move(ipAddresses)};
  if (isRsa(algorithm)) {
    profile.keyUsages.insert(KeyUsage::KeyEncipherment);
  }
  return profile;
}

Result<void> checkProfile(const Profile& profile) {
  if (profile.subject.empty() && profile.names.size() == 0 && profile.otherNames.empty()) {
    return fail("it has neither a subject nor an alternative name");
  }
  ProfileCheck check;
  for (const auto& parts : profile.subject) {
    check.attributes(parts);
  }
  check.attributes(profile.otherNames);
  check.each(profile.names.dnsNames, isVisibleAscii, "DNS name: use ASCII without spaces");
  check.each(profile.names.ipAddresses, isAddress, "IP address");
  check.each(profile.names.emailAddresses, isMailbox, "email address");
  check.each(profile.names.uris, isUri, "URI");
  check.subtrees(profile.nameConstraints.permitted);
  check.subtrees(profile.nameConstraints.excluded);
  for (const auto* urls : {&profile.crlDistributionPoints, &profile.ocspServers, &profile.issuingCertificateUrls}) {
    check.each(*urls, isVisibleAscii, "URL");
  }
  return check.result;
}

Result<std::string> parseIpRange(std::string_view cidr) {
  const auto slash = std::min(cidr.find('/'), cidr.size());
  auto address = ipToBytes(cidr.substr(0, slash));
  const auto length = parseUnsigned(cidr.substr(std::min(slash + 1, cidr.size())));
  if (address.empty() || !length || static_cast<std::size_t>(*length) > address.size() * 8) {
    return fail("{} is not an IP range; write one as 10.0.0.0/8 or fd00::/8", quote(cidr));
  }
  std::string mask;
  for (auto rest = *length; auto& byte : address) {
    const auto bits = (0xFF00U >> std::clamp<std::int64_t>(rest, 0, 8)) & 0xFFU;
    mask += static_cast<char>(bits);
    byte = static_cast<char>(static_cast<unsigned char>(byte) & bits);
    rest -= 8;
  }
  return address + mask;
}

std::string formatIpRange(std::string_view range) {
  int length = 0;
  for (const char byte : range.substr(range.size() / 2)) {
    length += std::popcount(static_cast<unsigned char>(byte));
  }
  return fmt::format("{}/{}", ipFromBytes(range.substr(0, range.size() / 2)), length);
}

} // namespace certkeeper::pki
