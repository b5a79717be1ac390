#include "secrets/spec.hpp"

#include "pki/names.hpp"

#include <algorithm>

namespace certkeeper::secrets {

bool Spec::serves(std::string_view host) const {
  if (const auto address = pki::normalizeIp(host)) {
    return std::ranges::find(ips, *address) != ips.end();
  }
  const auto name = pki::normalizeDnsName(host);
  if (!name) {
    return false;
  }
  const auto wildcard = "*" + name->substr(std::min(name->find('.'), name->size()));
  return std::ranges::any_of(dnsNames, [&](const std::string& ours) { return ours == *name || ours == wildcard; });
}

} // namespace certkeeper::secrets
