#include "secrets/spec.hpp"

#include "base/text.hpp"
#include "pki/names.hpp"

#include <algorithm>

namespace certkeeper::secrets {

pki::Profile Spec::profile() const {
  if (!extras->profile) {
    return pki::serverProfile(dnsNames, ips, keyAlgorithm.value_or(pki::KeyAlgorithm::EcdsaP256));
  }
  auto named = *extras->profile;
  named.names.dnsNames = dnsNames;
  named.names.ipAddresses = ips;
  named.backdatedBy = backdatedBy();
  return named;
}

bool Spec::isForServers() const {
  if (!extras->profile) {
    return true;
  }
  const auto& usages = extras->profile->extendedUsages;
  return usages.empty() || usages.contains(pki::ExtendedUsage::ServerAuth) || usages.contains(pki::ExtendedUsage::Any);
}

bool Spec::serves(std::string_view host) const {
  if (!isForServers()) {
    return false;
  }
  if (const auto address = pki::normalizeIp(host)) {
    return std::ranges::find(ips, *address) != ips.end();
  }
  const auto name = pki::normalizeDnsName(host);
  if (!name) {
    return false;
  }
  const auto wildcard = "*" + name->substr(std::min(name->find('.'), name->size()));
  return std::ranges::any_of(
      dnsNames, [&](const std::string& ours) { return ours == *name || ours == wildcard; }, lowerCase);
}

} // namespace certkeeper::secrets
