#include "api/ca_grant.hpp"

#include "base/text.hpp"
#include "pki/names.hpp"

#include <algorithm>
#include <array>
#include <fnmatch.h>

namespace certkeeper::api {
namespace {

using Patterns = std::vector<std::string>;

constexpr std::size_t maxPatterns = 1000;
constexpr std::size_t maxPatternBytes = 512;
constexpr std::string_view namespacePlaceholder = "{namespace}";

/// One list of a grant, by its names in `spec.shareCa` and on a Secret.
struct GrantList {
  Patterns CaGrant::* member;
  std::string_view field;
  std::string_view annotation;

  [[nodiscard]] std::string nameIn(const CaGrant& grant) const {
    return grant.fromSpec ? fmt::format("spec.shareCa.{}", field) : fmt::format("the annotation {}", annotation);
  }
};

constexpr GrantList namespaceList{&CaGrant::namespaces, "namespaces", secrets::shareWithAnnotation};
constexpr GrantList dnsNameList{&CaGrant::dnsNames, "allowedDnsNames", secrets::allowedDnsNamesAnnotation};
constexpr GrantList ipRangeList{&CaGrant::ipRanges, "allowedIpRanges", secrets::allowedIpRangesAnnotation};
constexpr GrantList commonNameList{&CaGrant::commonNames, "allowedCommonNames", secrets::allowedCommonNamesAnnotation};
constexpr GrantList organizationList{&CaGrant::organizations, "allowedOrganizations",
                                     secrets::allowedOrganizationsAnnotation};
constexpr GrantList uriList{&CaGrant::uris, "allowedUris", secrets::allowedUrisAnnotation};
constexpr std::array grantLists{namespaceList, dnsNameList, ipRangeList, commonNameList, organizationList, uriList};

/// Checks the lists, and lowers the case of DNS names as a certificate does.
Result<CaGrant> normalized(CaGrant grant) {
  const auto tooLong = [](const std::string& pattern) { return pattern.size() > maxPatternBytes; };
  for (const auto& list : grantLists) {
    if ((grant.*list.member).size() > maxPatterns || std::ranges::any_of(grant.*list.member, tooLong)) {
      return fail("{}: give at most {} entries of at most {} bytes", list.nameIn(grant), maxPatterns, maxPatternBytes);
    }
  }
  for (const auto& range : grant.ipRanges) {
    if (const auto parsed = pki::parseIpRange(range); !parsed) {
      return fail("{}: {}", ipRangeList.nameIn(grant), parsed.error().message);
    }
  }
  std::ranges::transform(grant.dnsNames, grant.dnsNames.begin(), lowerCase);
  return grant;
}

bool matchesAny(const Patterns& patterns, const std::string& ns, const std::string& value) {
  // A wildcard must not match control characters, or characters that change how the rest of a URI is parsed.
  const bool plain = std::ranges::none_of(
      value, [](unsigned char c) { return c < ' ' || c == '%' || c == '?' || c == '#' || c == '\\'; });
  return std::ranges::any_of(patterns, [&](std::string pattern) {
    for (auto at = pattern.find(namespacePlaceholder); at != std::string::npos;
         at = pattern.find(namespacePlaceholder, at)) {
      pattern.replace(at, namespacePlaceholder.size(), ns);
    }
    return pattern == value || (plain && ::fnmatch(pattern.c_str(), value.c_str(), FNM_PATHNAME | FNM_PERIOD) == 0);
  });
}

bool inAnyRange(const std::vector<std::string>& ranges, const std::string& address) {
  return std::ranges::any_of(ranges, [&address](const std::string& range) {
    const auto network = pki::parseIpRange(address + range.substr(range.find('/')));
    return network && *network == *pki::parseIpRange(range);
  });
}

/// Whether the leaf has the default subject of a server, which only repeats one of its DNS names.
bool hasDefaultSubject(const pki::Profile& leaf) {
  const auto plain = pki::serverProfile(leaf.names.dnsNames, {}, pki::KeyAlgorithm::EcdsaP256);
  return leaf.subject == plain.subject && leaf.extendedUsages == plain.extendedUsages;
}

/// Checks each name and subject attribute against the grant, and remembers the first that is refused.
class IdentityCheck {
public:
  IdentityCheck(const CaGrant& grant, const Requester& requester)
      : grant_(grant), ns_(requester.ns),
        ownNames_{fmt::format("*.{}.svc", ns_), fmt::format("*.{}.svc.{}", ns_, requester.clusterDomain)},
        ownUris_{fmt::format("spiffe://{}/ns/{}/sa/*", requester.clusterDomain, ns_)} {}

  Result<> check(const pki::Profile& leaf) && {
    for (const auto& name : leaf.names.dnsNames) {
      require(allows(ownNames_, name) || allows(grant_.dnsNames, name), dnsNameList, "DNS name", name,
              fmt::format("only {}", join(ownNames_, " and ")));
    }
    for (const auto& address : leaf.names.ipAddresses) {
      require(inAnyRange(grant_.ipRanges, address), ipRangeList, "IP address", address, "no addresses");
    }
    for (const auto& uri : leaf.names.uris) {
      require(allows(ownUris_, uri) || allows(grant_.uris, uri), uriList, "URI", uri, "only " + ownUris_.front());
    }
    for (const auto& attributes : hasDefaultSubject(leaf) ? pki::Subject() : leaf.subject) {
      std::ranges::for_each(attributes, [&](const pki::Attribute& each) { checkSubject(each, leaf); });
    }
    if (leaf.isCa || !leaf.names.emailAddresses.empty() || !leaf.otherNames.empty()) {
      return fail("a certificate from another namespace may not be a CA, or have an email address or an otherName");
    }
    return std::move(result_);
  }

private:
  [[nodiscard]] bool allows(const Patterns& patterns, const std::string& value) const {
    return matchesAny(patterns, ns_, value);
  }

  void checkSubject(const pki::Attribute& attribute, const pki::Profile& leaf) {
    const auto& [oid, value] = attribute;
    if (oid == pki::attribute::commonName) {
      const bool own = std::ranges::count(leaf.names.dnsNames, value) > 0 ||
                       (kube::isDnsSubdomain(value) && allows(ownNames_, value));
      require(own || allows(grant_.commonNames, value), commonNameList, "common name", value,
              "only one of its DNS names");
    } else if (oid == pki::attribute::organization) {
      require(allows(grant_.organizations, value), organizationList, "organization", value, "no organizations");
    } else if (result_) {
      result_ = fail("a certificate from another namespace may not have the subject attribute {}", oid);
    }
  }

  void require(bool allowed, const GrantList& list, std::string_view noun, const std::string& value,
               const std::string& byDefault) {
    if (!allowed && result_) {
      result_ = fail("the {} {} is not allowed. Namespace {} may request {}, unless the CA's owner allows more in {}",
                     noun, quote(value), ns_, byDefault, list.nameIn(grant_));
    }
  }

  const CaGrant& grant_;
  const std::string& ns_;
  Patterns ownNames_;
  Patterns ownUris_;
  Result<> result_;
};

} // namespace

bool CaGrant::admits(const std::string& ns, const kube::Labels* labels) const {
  return matchesAny(namespaces, ns, ns) || (selector && labels != nullptr && selector->matches(*labels));
}

Result<CaGrant> readCaGrant(const Json& shareCa) {
  CaGrant grant{.fromSpec = true};
  for (const auto& list : grantLists) {
    grant.*list.member = stringsAt(shareCa, {list.field});
  }
  if (const auto& given = at(shareCa, {"namespaceSelector"}); given.is_object()) {
    auto selector = kube::readLabelSelector(given);
    if (!selector) {
      return fail("spec.shareCa.namespaceSelector: {}", selector.error().message);
    }
    grant.selector = std::move(*selector);
  }
  return normalized(std::move(grant));
}

Result<CaGrant> caGrantIn(const secrets::StringMap& annotations) {
  CaGrant grant;
  for (const auto& list : grantLists) {
    grant.*list.member = split(secrets::valueAt(annotations, list.annotation), ',');
  }
  // A template that renders an empty value must not share the CA with everybody.
  if (const auto text = trim(secrets::valueAt(annotations, secrets::shareSelectorAnnotation)); !text.empty()) {
    auto selector = kube::parseLabelSelector(text);
    if (!selector) {
      return fail("the annotation {}: {}", secrets::shareSelectorAnnotation, selector.error().message);
    }
    grant.selector = std::move(*selector);
  }
  return normalized(std::move(grant));
}

Result<> checkIdentities(const CaGrant& grant, const Requester& requester, const pki::Profile& leaf) {
  return IdentityCheck(grant, requester).check(leaf);
}

} // namespace certkeeper::api
