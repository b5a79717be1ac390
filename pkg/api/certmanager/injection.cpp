#include "api/certmanager/injection.hpp"

#include "base/text.hpp"
#include "pki/bundle.hpp"

#include <algorithm>

namespace certkeeper::certmanager {

Result<CaSource> caSourceOf(const Json& object) {
  const auto& annotations = at(object, {"metadata", "annotations"});
  for (const auto& [key, kind] : {std::pair(injectFromSecretAnnotation, CaSource::Kind::Secret),
                                  std::pair(injectFromAnnotation, CaSource::Kind::Certificate)}) {
    if (const auto& value = at(annotations, {key}); value.is_string()) {
      const auto parts = split(stringAt(value), '/');
      if (parts.size() != 2 || !kube::isDnsLabel(parts[0]) || !kube::isDnsSubdomain(parts[1])) {
        return fail("its annotation {} is {}: write NAMESPACE/NAME", key, quote(stringAt(value)));
      }
      return CaSource{kind, parts[0], parts[1]};
    }
  }
  return CaSource{stringAt(annotations, {injectApiServerCaAnnotation}) == "true" ? CaSource::Kind::ApiServer
                                                                                 : CaSource::Kind::None};
}

bool allowsDirectInjection(const secrets::SecretData& secret) {
  return secrets::holdsMetadata(secret, "annotations", allowInjectionAnnotation, "true");
}

std::optional<std::string> mergeBundle(std::string_view present, const pki::Certificates& source, WallTime now) {
  const auto parsed = pki::parseBundle(present);
  const auto held = parsed ? *parsed : pki::Bundle{.needsRewrite = true};
  pki::Certificates merged;
  for (const auto* part : {&held.certificates, &source}) {
    std::ranges::copy_if(*part, std::back_inserter(merged), [&](const pki::Certificate& ca) {
      return ca.notAfter() > now && ca.goCanParse() && std::ranges::count(merged, ca) == 0;
    });
  }
  // An empty bundle would make the API server trust the system's roots.
  if (merged.empty() || (merged == held.certificates && !held.needsRewrite)) {
    return std::nullopt;
  }
  return pki::encodeBundle(merged);
}

} // namespace certkeeper::certmanager
