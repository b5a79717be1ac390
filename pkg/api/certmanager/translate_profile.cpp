#include "api/certmanager/translate_parts.hpp"
#include "base/text.hpp"
#include "pki/names.hpp"

#include <algorithm>

namespace certkeeper::certmanager {
namespace {

constexpr auto keyUsageNames = std::to_array<std::pair<std::string_view, pki::KeyUsage>>({
    {"signing", pki::KeyUsage::DigitalSignature},
    {"digital signature", pki::KeyUsage::DigitalSignature},
    {"content commitment", pki::KeyUsage::ContentCommitment},
    {"key encipherment", pki::KeyUsage::KeyEncipherment},
    {"key agreement", pki::KeyUsage::KeyAgreement},
    {"data encipherment", pki::KeyUsage::DataEncipherment},
    {"cert sign", pki::KeyUsage::CertSign},
    {"crl sign", pki::KeyUsage::CrlSign},
    {"encipher only", pki::KeyUsage::EncipherOnly},
    {"decipher only", pki::KeyUsage::DecipherOnly},
});

constexpr auto extendedUsageNames = std::to_array<std::pair<std::string_view, pki::ExtendedUsage>>({
    {"any", pki::ExtendedUsage::Any},
    {"server auth", pki::ExtendedUsage::ServerAuth},
    {"client auth", pki::ExtendedUsage::ClientAuth},
    {"code signing", pki::ExtendedUsage::CodeSigning},
    {"email protection", pki::ExtendedUsage::EmailProtection},
    {"s/mime", pki::ExtendedUsage::EmailProtection},
    {"ipsec end system", pki::ExtendedUsage::IpsecEndSystem},
    {"ipsec tunnel", pki::ExtendedUsage::IpsecTunnel},
    {"ipsec user", pki::ExtendedUsage::IpsecUser},
    {"timestamping", pki::ExtendedUsage::TimeStamping},
    {"ocsp signing", pki::ExtendedUsage::OcspSigning},
    {"microsoft sgc", pki::ExtendedUsage::MicrosoftSgc},
    {"netscape sgc", pki::ExtendedUsage::NetscapeSgc},
});

template <class Table, class Usage>
bool addUsage(const Table& table, std::string_view name, std::set<Usage>& usages) {
  const auto found = std::ranges::find(table, name, &Table::value_type::first);
  if (found != table.end()) {
    usages.insert(found->second);
  }
  return found != table.end();
}

void readUsages(const Fields& spec, pki::Profile& profile) {
  const auto names = spec.texts("usages");
  if (names.empty()) {
    profile.keyUsages = {pki::KeyUsage::DigitalSignature, pki::KeyUsage::KeyEncipherment};
  }
  for (const auto& name : names) {
    const bool known =
        addUsage(keyUsageNames, name, profile.keyUsages) || addUsage(extendedUsageNames, name, profile.extendedUsages);
    spec.require(known, "usages",
                 quote(name) + " is not a known usage, such as \"server auth\" or \"digital signature\"");
  }
  if (profile.isCa) {
    profile.keyUsages.insert(pki::KeyUsage::CertSign);
  }
}

pki::Subject readSubject(const Fields& spec) {
  const auto fields = spec.object("subject", {"organizations", "organizationalUnits", "countries", "provinces",
                                              "localities", "streetAddresses", "postalCodes", "serialNumber"});
  auto subject =
      pki::makeSubject({spec.text("commonName"), fields.texts("organizations"), fields.texts("organizationalUnits"),
                        fields.texts("countries"), fields.texts("provinces"), fields.texts("localities"),
                        fields.texts("streetAddresses"), fields.texts("postalCodes"), fields.text("serialNumber")});
  const auto literal = spec.text("literalSubject");
  if (!literal.empty()) {
    spec.require(subject.empty(), "literalSubject",
                 "cannot be combined with subject or commonName: remove those fields, or this one");
    subject = spec.take("literalSubject", pki::parseSubject(literal));
  }
  for (const auto& name : pki::valuesOf(subject, pki::attribute::commonName)) {
    spec.require(name.size() <= pki::maxAttributeLength, literal.empty() ? "commonName" : "literalSubject",
                 fmt::format("a common name has at most {} bytes: put the name in dnsNames", pki::maxAttributeLength));
  }
  return subject;
}

/// The names stay as they are written, since cert-manager would otherwise reissue a certificate that it takes back.
void readNames(const Fields& spec, pki::Profile& profile) {
  auto& names = profile.names;
  names = {spec.texts("dnsNames"), spec.texts("ipAddresses"), spec.texts("emailAddresses"), spec.texts("uris")};
  for (auto& address : names.ipAddresses) {
    spec.require(!address.starts_with('['), "ipAddresses",
                 quote(address) + " is not a plain IP address: remove the brackets");
    address = spec.take("ipAddresses", pki::normalizeIp(address));
  }
  for (const auto& other : spec.objects("otherNames", {"oid", "utf8Value"})) {
    other.require(pki::isObjectIdentifier(other.text("oid")), "oid",
                  quote(other.text("oid")) + " is not an object identifier, such as 1.3.6.1.4.1.311.20.2.3");
    other.require(!other.text("utf8Value").empty(), "utf8Value", "give the name's value");
    profile.otherNames.push_back({other.text("oid"), other.text("utf8Value")});
  }
  const auto count = names.size() + profile.otherNames.size();
  spec.require(count <= maxAlternativeNames, "dnsNames",
               fmt::format("a certificate takes at most {} names of all kinds: use a wildcard", maxAlternativeNames));
  spec.require(
      count > 0 || !pki::valuesOf(profile.subject, pki::attribute::commonName).empty(), "",
      "the certificate has no name: give commonName, dnsNames, ipAddresses, uris, emailAddresses or otherNames");
}

pki::AlternativeNames readSubtrees(const Fields& constraints, std::string_view field) {
  const auto fields = constraints.object(field, {"dnsDomains", "ipRanges", "emailAddresses", "uriDomains"});
  pki::AlternativeNames names{fields.texts("dnsDomains"), fields.texts("ipRanges"), fields.texts("emailAddresses"),
                              fields.texts("uriDomains")};
  for (auto& range : names.ipAddresses) {
    range = fields.take("ipRanges", pki::parseIpRange(range));
  }
  return names;
}

void readNameConstraints(const Fields& spec, pki::Profile& profile) {
  const auto constraints = spec.object("nameConstraints", {"critical", "permitted", "excluded"});
  if (constraints.exists()) {
    constraints.require(profile.isCa, "", "only a CA can have name constraints: set isCA, or remove this field");
    constraints.require(constraints.has("permitted") || constraints.has("excluded"), "", "give permitted or excluded");
    profile.nameConstraints = {readSubtrees(constraints, "permitted"), readSubtrees(constraints, "excluded")};
    profile.nameConstraintsAreCritical = constraints.flag("critical");
  }
}

/// Calls `checkProfile` for one field at a time, so that the error can name the field as well as the value.
void checkEachKindOfName(const Fields& spec, const pki::Profile& profile) {
  const auto check = [&spec](std::string_view field, pki::Profile part) {
    part.subject = pki::makeSubject({.commonName = "any"});
    const auto checked = pki::checkProfile(part);
    spec.require(checked.has_value(), field, checked ? "" : checked.error().message);
  };
  check("dnsNames", {.names = {.dnsNames = profile.names.dnsNames}});
  check("emailAddresses", {.names = {.emailAddresses = profile.names.emailAddresses}});
  check("uris", {.names = {.uris = profile.names.uris}});
  check("nameConstraints", {.nameConstraints = profile.nameConstraints});
}

} // namespace

pki::Profile readProfile(const Fields& spec) {
  pki::Profile profile{.subject = readSubject(spec), .isCa = spec.flag("isCA")};
  readNames(spec, profile);
  readUsages(spec, profile);
  readNameConstraints(spec, profile);
  checkEachKindOfName(spec, profile);
  return profile;
}

} // namespace certkeeper::certmanager
