#include "pki/facts.hpp"
#include "pki/go_rules.hpp"

#include <algorithm>

namespace certkeeper::pki {
namespace {

using PolicySet = std::set<std::string>;

const std::string anyPolicy("\x55\x1D\x20\x00", 4);

/// The policies of a certificate that continue one of those that its issuer `expected`.
PolicySet continuedPolicies(const PolicySet& expected, const PolicySet& asserted, bool allowsAny) {
  auto valid = allowsAny && asserted.contains(anyPolicy) ? expected : PolicySet();
  for (const auto& policy : asserted) {
    if (policy != anyPolicy && (expected.contains(policy) || expected.contains(anyPolicy))) {
      valid.insert(policy);
    }
  }
  return valid;
}

PolicySet mappedPolicies(const PolicySet& valid, const Policies& policies, bool allowsMapping) {
  auto expected = valid;
  std::erase_if(expected, [&policies](const std::string& policy) { return policies.mappings.contains(policy); });
  for (const auto& [from, to] : policies.mappings) {
    if (allowsMapping && (valid.contains(from) || valid.contains(anyPolicy))) {
      expected.insert(to.begin(), to.end());
    }
  }
  return expected;
}

} // namespace

/// A client that asks for no particular policy needs only the lowest level of RFC 5280's policy tree.
bool policiesAreValid(std::span<const Certificate::Facts* const> chain) {
  static const Policies absent;
  const auto mapsAny = [](const auto& mapping) {
    return mapping.first == anyPolicy || mapping.second.contains(anyPolicy);
  };
  // Each counter is the number of certificates that may still follow before its restriction applies.
  auto untilExplicit = std::ssize(chain) + 1;
  auto untilNoMapping = untilExplicit;
  auto untilNoAny = untilExplicit;
  PolicySet valid{anyPolicy};
  bool allHavePolicies = true;
  for (auto index = chain.size(); index-- > 0;) {
    const auto& policies = chain[index]->policies ? *chain[index]->policies : absent;
    const bool selfIssued = index > 0 && chain[index]->subjectDer == chain[index]->issuerDer;
    valid = continuedPolicies(valid, policies.asserted, untilNoAny > 0 || selfIssued);
    if (index == 0) {
      return !valid.empty() || (untilExplicit > 1 && policies.requireExplicitAfter != 0);
    }
    allHavePolicies = allHavePolicies && !policies.asserted.empty();
    if (allHavePolicies && untilNoMapping > 0 && std::ranges::any_of(policies.mappings, mapsAny)) {
      return false;
    }
    valid = mappedPolicies(valid, policies, untilNoMapping > 0);
    const auto countDown = [selfIssued](auto& counter, std::int64_t limit) {
      counter -= selfIssued ? 0 : 1;
      counter = limit >= 0 && limit < counter ? limit : counter;
    };
    countDown(untilExplicit, policies.requireExplicitAfter);
    countDown(untilNoMapping, policies.inhibitMappingAfter);
    countDown(untilNoAny, policies.inhibitAnyAfter);
  }
  return true;
}

} // namespace certkeeper::pki
