#include "secrets/cert_manager_metadata.hpp"

#include "base/text.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace certkeeper::secrets {
namespace {

std::string certManagerKey(std::string_view name) { return "cert-manager.io/" + std::string(name); }

/// RFC 4180, as Go's encoding/csv writes it.
std::string csvOf(std::vector<std::string> values) {
  for (auto& value : values) {
    if (value.find_first_of(",\"\r\n") != std::string::npos || value.starts_with(' ') || value.starts_with('\t')) {
      std::string quoted = "\"";
      for (const char c : value) {
        quoted.append(c == '"' ? 2 : 1, c);
      }
      value = quoted + '"';
    }
  }
  return join(values, ",");
}

/// Whether the annotation is absent or has this value. An empty value stands for `usual`.
bool annotationAllows(const SecretData& secret, std::string_view name, const std::string& wanted,
                      const std::string& usual) {
  const auto holds = [&](const std::string& value) {
    return holdsMetadata(secret, "annotations", certManagerKey(name), value);
  };
  const bool wantsUsual = wanted.empty() || wanted == usual;
  return holdsMetadata(secret, "annotations", certManagerKey(name), nullptr) || holds(wanted) ||
         (wantsUsual && (holds("") || holds(usual)));
}

} // namespace

Json certManagerMetadata(const CertManagerIdentity* identity, const pki::Certificate& leaf) {
  Json metadata;
  metadata["labels"]["controller.cert-manager.io/fao"] = "true";
  const auto set = [&metadata](std::string_view name, Json value) {
    metadata["annotations"][certManagerKey(name)] = std::move(value);
  };
  const auto setIfAny = [&set](std::string_view name, const std::string& value) {
    set(name, value.empty() ? Json() : Json(value));
  };
  if (identity != nullptr) {
    set("certificate-name", identity->certificate);
    set("issuer-name", identity->issuerName);
    set("issuer-kind", identity->issuerKind);
    set("issuer-group", identity->issuerGroup);
  }
  const auto& profile = leaf.profile();
  set("common-name", leaf.commonName());
  set("alt-names", csvOf(profile.names.dnsNames));
  set("ip-sans", csvOf(profile.names.ipAddresses));
  set("uri-sans", csvOf(profile.names.uris));
  setIfAny("email-sans", csvOf(profile.names.emailAddresses));
  namespace attribute = pki::attribute;
  for (const auto& [name, oid] :
       {std::pair("subject-organizations", attribute::organization),
        std::pair("subject-organizationalunits", attribute::organizationalUnit),
        std::pair("subject-countries", attribute::country), std::pair("subject-provinces", attribute::province),
        std::pair("subject-localities", attribute::locality), std::pair("subject-postalcodes", attribute::postalCode),
        std::pair("subject-streetaddresses", attribute::streetAddress)}) {
    setIfAny(name, csvOf(pki::valuesOf(profile.subject, oid)));
  }
  setIfAny("subject-serialnumber", join(pki::valuesOf(profile.subject, attribute::serialNumber), ","));
  return metadata;
}

std::optional<Difference> compareIdentity(const CertManagerIdentity& identity, const SecretData& secret) {
  if (!annotationAllows(secret, "issuer-name", identity.issuerName, "") ||
      !annotationAllows(secret, "issuer-kind", identity.issuerKind, "Issuer") ||
      !annotationAllows(secret, "issuer-group", identity.issuerGroup, "cert-manager.io")) {
    return Difference{Difference::Kind::Issuer, "it is from another issuer than " + quote(identity.issuerName)};
  }
  if (!annotationAllows(secret, "certificate-name", identity.certificate, "")) {
    return Difference{Difference::Kind::Certificate,
                      "it was issued for another Certificate than " + quote(identity.certificate)};
  }
  return std::nullopt;
}

} // namespace certkeeper::secrets
