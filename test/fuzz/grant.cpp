#include "api/ca_grant.hpp"
#include "targets.hpp"

namespace certkeeper::fuzz {

void grant(std::string_view input) {
  const std::string text(input);
  if (const auto selector = kube::parseLabelSelector(text)) {
    for (const auto& requirement : selector->requirements) {
      expect(kube::isQualifiedName(requirement.key));
    }
  }
  // Whatever the lists allow, they admit no namespace, and nothing from another list.
  for (const auto* list : {secrets::allowedDnsNamesAnnotation, secrets::allowedIpRangesAnnotation}) {
    if (const auto read = api::caGrantIn({{list, text}})) {
      const pki::Profile leaf{.names = {.dnsNames = {"a.shop.svc"}, .ipAddresses = {"10.0.0.1"}, .uris = {"a:b"}}};
      expect(!read->admits("shop", nullptr) && !api::checkIdentities(*read, {"shop", "cluster.local"}, leaf));
    }
  }
  const pki::Profile leaf{.names = {.uris = {text}}};
  if (api::checkIdentities({}, {"shop", "cluster.local"}, leaf)) {
    constexpr std::string_view own = "spiffe://cluster.local/ns/shop/sa/";
    expect(text.starts_with(own) && text.find_first_of("/%?#", own.size()) == std::string::npos);
  }
}

} // namespace certkeeper::fuzz
