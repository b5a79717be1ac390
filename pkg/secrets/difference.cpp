#include "secrets/difference.hpp"

#include "base/text.hpp"
#include "secrets/cert_manager_metadata.hpp"
#include "secrets/derived_record.hpp"

#include <algorithm>
#include <set>

namespace certkeeper::secrets {
namespace {

using TextSet = std::set<std::string>;

TextSet asSet(const std::vector<std::string>& texts) { return {texts.begin(), texts.end()}; }

TextSet hostsOf(const pki::Profile& profile) {
  TextSet hosts;
  std::ranges::transform(profile.names.dnsNames, std::inserter(hosts, hosts.end()), lowerCase);
  return hosts;
}

TextSet hostsAndCommonNameOf(const pki::Profile& profile) {
  auto hosts = hostsOf(profile);
  std::ranges::transform(pki::valuesOf(profile.subject, pki::attribute::commonName), std::inserter(hosts, hosts.end()),
                         lowerCase);
  return hosts;
}

TextSet textsOf(const std::vector<pki::Attribute>& attributes) {
  TextSet texts;
  for (const auto& each : attributes) {
    texts.insert(pki::formatSubject({{each}}));
  }
  return texts;
}

/// DER sorts the attributes within each name of a subject.
std::string subjectText(pki::Subject subject) {
  for (auto& attributes : subject) {
    std::ranges::sort(attributes, {}, [](const pki::Attribute& each) { return std::tie(each.oid, each.value); });
  }
  return pki::formatSubject(subject);
}

bool sameSubtrees(const pki::AlternativeNames& left, const pki::AlternativeNames& right) {
  const auto lowered = [](const std::vector<std::string>& domains) {
    return hostsOf({.names = {.dnsNames = domains}});
  };
  return lowered(left.dnsNames) == lowered(right.dnsNames) && lowered(left.uris) == lowered(right.uris) &&
         asSet(left.ipAddresses) == asSet(right.ipAddresses) &&
         asSet(left.emailAddresses) == asSet(right.emailAddresses);
}

/// Keeps the first way in which a leaf's profile is not the wanted one.
class ProfileComparison {
public:
  ProfileComparison(pki::Profile has, pki::Profile wanted) : has_(std::move(has)), wanted_(std::move(wanted)) {}

  /// DNS names and addresses are left out: a leaf may have more of them, and the planner asks for those that it lacks.
  void compareOwnSettings(bool hasUsualSubject) {
    if (hasUsualSubject) {
      // The default common name is just the first DNS name at the time of issue, so it is not compared.
      texts("organizations", asSet(pki::valuesOf(has_.subject, pki::attribute::organization)),
            asSet(pki::valuesOf(wanted_.subject, pki::attribute::organization)));
    } else {
      subjects();
    }
    texts("URIs", asSet(has_.names.uris), asSet(wanted_.names.uris));
    require(has_.extendedUsages == wanted_.extendedUsages, "it has other usages");
  }

  /// Compares nearly the same fields as cert-manager does when it has no CertificateRequest for a leaf.
  void compareEssentials() {
    texts("DNS names and common name", hostsAndCommonNameOf(has_), hostsAndCommonNameOf(wanted_));
    texts("IP addresses", asSet(has_.names.ipAddresses), asSet(wanted_.names.ipAddresses));
    texts("URIs", asSet(has_.names.uris), asSet(wanted_.names.uris));
    texts("email addresses", asSet(has_.names.emailAddresses), asSet(wanted_.names.emailAddresses));
    require(has_.isCa || !wanted_.isCa, "it is not a CA");
    require(has_.extendedUsages.empty() || std::ranges::includes(has_.extendedUsages, wanted_.extendedUsages),
            "it lacks a usage");
  }

  void compareDetails() {
    subjects();
    texts("DNS names", hostsOf(has_), hostsOf(wanted_));
    texts("other names", textsOf(has_.otherNames), textsOf(wanted_.otherNames));
    require(has_.isCa == wanted_.isCa, "it is a CA");
    require(has_.keyUsages == wanted_.keyUsages && has_.extendedUsages == wanted_.extendedUsages,
            "it has other usages");
    require(sameSubtrees(has_.nameConstraints.permitted, wanted_.nameConstraints.permitted) &&
                sameSubtrees(has_.nameConstraints.excluded, wanted_.nameConstraints.excluded),
            "it has other name constraints");
  }

  [[nodiscard]] const std::optional<Difference>& difference() const { return difference_; }

private:
  void require(bool holds, std::string_view otherwise) {
    if (!holds && !difference_) {
      difference_ = {Difference::Kind::Profile, std::string(otherwise)};
    }
  }

  void texts(std::string_view what, const TextSet& has, const TextSet& wanted) {
    if (has != wanted) {
      require(false, fmt::format("its {} are {}, not {}", what, quote(join({has.begin(), has.end()})),
                                 quote(join({wanted.begin(), wanted.end()}))));
    }
  }

  void subjects() {
    const auto has = subjectText(has_.subject);
    const auto wanted = subjectText(wanted_.subject);
    require(has == wanted, fmt::format("its subject is {}, not {}", quote(has), quote(wanted)));
  }

  pki::Profile has_;
  pki::Profile wanted_;
  std::optional<Difference> difference_;
};

std::optional<Difference> compareKey(const Spec& spec, const pki::Certificate& leaf) {
  const auto algorithm = leaf.keyAlgorithm();
  if (!spec.keyAlgorithm || algorithm == spec.keyAlgorithm) {
    return std::nullopt;
  }
  return Difference{Difference::Kind::Key,
                    fmt::format("its key is {}, not {}", algorithm ? pki::name(*algorithm) : "of another kind",
                                pki::name(*spec.keyAlgorithm))};
}

std::optional<Difference> compareValidity(const Spec& spec, const pki::Certificate& leaf,
                                          std::optional<WallTime> signerEnd) {
  const Duration lifetime = leaf.notAfter() - leaf.notBefore() - spec.backdatedBy();
  const Duration wanted = std::chrono::floor<std::chrono::seconds>(spec.tlsValidity);
  // cert-manager reads its clock once for each date.
  const Duration tolerance = spec.extras->certManager ? 1s : 0s;
  const bool cutShortBySigner = leaf.notAfter() >= signerEnd.value_or(leaf.notAfter());
  if (lifetime <= wanted + tolerance && (lifetime >= wanted - tolerance || cutShortBySigner)) {
    return std::nullopt;
  }
  return Difference{Difference::Kind::Validity,
                    fmt::format("it lasts {}, not {}", formatDuration(lifetime), formatDuration(wanted))};
}

} // namespace

std::optional<Difference> compareWithSpec(const Spec& spec, const SecretData& secret, const pki::Certificate& leaf,
                                          std::optional<WallTime> signerEnd) {
  const auto& identity = spec.extras->certManager;
  if (auto difference = identity ? compareIdentity(*identity, secret) : std::nullopt) {
    return difference;
  }
  if (auto difference = compareKey(spec, leaf)) {
    return difference;
  }
  ProfileComparison profiles(leaf.profile(), spec.profile());
  if (!identity) {
    profiles.compareOwnSettings(!spec.extras->profile);
  } else {
    profiles.compareEssentials();
    // For a leaf that we took over, other differences are ignored until the spec changes.
    if (const auto record = recordIn(secret); !record || record->accepted == acceptanceOf(spec, leaf)) {
      return profiles.difference();
    }
    profiles.compareDetails();
  }
  return profiles.difference() ? profiles.difference() : compareValidity(spec, leaf, signerEnd);
}

bool successorMatches(const Spec& spec, const pki::Certificate& successor) {
  ProfileComparison profiles(successor.profile(), spec.profile());
  profiles.compareEssentials();
  profiles.compareDetails();
  return !profiles.difference() && !compareValidity(spec, successor, WallTime::max()) &&
         (spec.extras->keepsKey || !compareKey(spec, successor));
}

} // namespace certkeeper::secrets
