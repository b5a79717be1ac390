#include "pki/constraint_text.hpp"

#include "base/text.hpp"
#include "pki/names.hpp"
#include "pki/profile.hpp"

#include <algorithm>

namespace certkeeper::pki {
namespace {

constexpr std::string_view uriPrefix = "uri:";
constexpr std::string_view emailPrefix = "email:";

/// A leading dot stands for the subdomains alone.
Result<std::string> parseConstraintDomain(std::string_view text) {
  const std::string dot = text.starts_with('.') ? "." : "";
  const auto domain = normalizeDnsName(text.substr(dot.size()));
  if (!domain || domain->starts_with('*')) {
    return fail("{} is not a domain, IP range, uri:DOMAIN or email:DOMAIN; a domain covers its subdomains, as in "
                "example.com, and a range has a length, as in 10.0.0.0/8",
                quote(text));
  }
  return dot + *domain;
}

std::string formatSubtrees(const AlternativeNames& subtrees) {
  auto texts = subtrees.dnsNames;
  std::ranges::transform(subtrees.ipAddresses, std::back_inserter(texts), formatIpRange);
  for (const auto& domain : subtrees.uris) {
    texts.push_back(std::string(uriPrefix) + domain);
  }
  for (const auto& domain : subtrees.emailAddresses) {
    texts.push_back(std::string(emailPrefix) + domain);
  }
  return shorten(printable(join(texts)), 300);
}

} // namespace

Result<AlternativeNames> parseSubtrees(const std::vector<std::string>& texts) {
  AlternativeNames subtrees;
  for (const auto& given : texts) {
    auto text = trim(given);
    auto* list = text.find('/') == std::string_view::npos ? &subtrees.dnsNames : &subtrees.ipAddresses;
    if (text.starts_with(uriPrefix) || text.starts_with(emailPrefix)) {
      list = text.starts_with(uriPrefix) ? &subtrees.uris : &subtrees.emailAddresses;
      text.remove_prefix(text.find(':') + 1);
    }
    auto subtree = list == &subtrees.ipAddresses ? parseIpRange(text) : parseConstraintDomain(text);
    if (!subtree) {
      return subtree.error();
    }
    // They are kept in order, so that two lists of the same constraints are equal.
    if (const auto at = std::ranges::lower_bound(*list, *subtree); at == list->end() || *at != *subtree) {
      list->insert(at, std::move(*subtree));
    }
  }
  return subtrees;
}

std::string explainViolations(const NameConstraints& constraints, const AlternativeNames& names) {
  const auto refused = constraints.violations(names);
  if (refused.empty()) {
    return {};
  }
  std::vector<std::string> rules;
  if (constraints.permitted.size() > 0) {
    rules.push_back("permitted: " + formatSubtrees(constraints.permitted));
  }
  if (constraints.excluded.size() > 0) {
    rules.push_back("excluded: " + formatSubtrees(constraints.excluded));
  }
  return fmt::format("name constraints that exclude {} ({})", quote(join(refused)), join(rules, "; "));
}

} // namespace certkeeper::pki
