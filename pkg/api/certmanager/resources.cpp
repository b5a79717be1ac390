#include "api/certmanager/resources.hpp"

#include "base/text.hpp"
#include "secrets/requesters.hpp"

#include <algorithm>

namespace certkeeper::certmanager {
namespace {

Status readStatus(const Json& status) {
  const auto time = [&status](std::string_view field) { return parseTime(stringAt(status, {field})); };
  Status read{.notBefore = time("notBefore"),
              .notAfter = time("notAfter"),
              .renewalTime = time("renewalTime"),
              .revision = integerAt(status, {"revision"}).value_or(0),
              .lastFailureTime = time("lastFailureTime"),
              .failedIssuanceAttempts = integerAt(status, {"failedIssuanceAttempts"}).value_or(0)};
  for (const auto& each : itemsAt(status, {"conditions"})) {
    read.conditions.push_back({stringAt(each, {"type"}), stringAt(each, {"status"}), stringAt(each, {"reason"}),
                               stringAt(each, {"message"}), stringAt(each, {"lastTransitionTime"}),
                               integerAt(each, {"observedGeneration"}).value_or(0)});
  }
  return read;
}

Object readCommonFields(const Json& object) {
  return {kube::namespaceOf(object),
          kube::nameOf(object),
          kube::uidOf(object),
          kube::resourceVersionOf(object),
          integerAt(object, {"metadata", "generation"}).value_or(0),
          readStatus(at(object, {"status"}))};
}

Json conditionJson(const Condition& condition) {
  Json json{{"type", condition.type}, {"status", condition.status}};
  for (const auto& [field, value] : {std::pair("reason", &condition.reason), std::pair("message", &condition.message),
                                     std::pair("lastTransitionTime", &condition.lastTransitionTime)}) {
    if (!value->empty()) {
      json[field] = *value;
    }
  }
  if (condition.observedGeneration > 0) {
    json["observedGeneration"] = condition.observedGeneration;
  }
  return json;
}

Json conditionsPatch(const Object& object, const Status& status) {
  Json patch;
  patch["metadata"]["resourceVersion"] = object.resourceVersion;
  auto& conditions = patch["status"]["conditions"];
  for (const auto& condition : status.conditions) {
    conditions.push_back(conditionJson(condition));
  }
  return patch;
}

/// Says what is wrong with the settings of a `selfSigned` or a `ca` issuer, if anything is.
std::string mistakeIn(const std::string& type, const Json& settings) {
  for (const auto& [field, value] : membersAt(settings)) {
    const bool ofCa = field == "secretName" || field == "ocspServers" || field == "issuingCertificateURLs";
    if (field != "crlDistributionPoints" && !(ofCa && type == "ca")) {
      return fmt::format("spec.{}: certkeeper does not know the field {}: remove it", type, quote(field));
    }
    if (std::ranges::count(stringsAt(value), "") > 0) {
      return fmt::format("spec.{}.{}: a URL is empty: remove it", type, field);
    }
  }
  if (const auto name = stringAt(settings, {"secretName"}); type == "ca" && !kube::isDnsSubdomain(name)) {
    return fmt::format("spec.ca.secretName: {} is not a valid Secret name: name the Secret that holds the CA",
                       quote(name));
  }
  return {};
}

} // namespace

const Condition* Status::find(std::string_view type) const {
  const auto found = std::ranges::find(conditions, type, &Condition::type);
  return found == conditions.end() ? nullptr : &*found;
}

kube::ObjectRef Certificate::issuer() const {
  return {issuerRef.kind == clusterIssuers.kind ? clusterIssuers : issuers, ns, issuerRef.name};
}

Certificate readCertificate(const Json& object) {
  const auto& spec = at(object, {"spec"});
  return {readCommonFields(object),
          parseTime(stringAt(object, {"metadata", "creationTimestamp"})).value_or(WallTime()),
          !at(object, {"metadata", "deletionTimestamp"}).is_null(),
          secrets::ourAnnotations(object),
          stringAt(spec, {"secretName"}),
          {stringAt(spec, {"issuerRef", "name"}), stringAt(spec, {"issuerRef", "kind"}),
           stringAt(spec, {"issuerRef", "group"})},
          dumpJson(spec),
          secrets::requestersOf(object)};
}

Issuer readIssuer(const Json& object) {
  Issuer issuer{readCommonFields(object)};
  std::vector<std::string> types;
  for (const auto& [type, settings] : membersAt(object, {"spec"})) {
    if (!settings.is_null()) {
      types.push_back(type);
    }
  }
  if (types.size() != 1) {
    issuer.detail = fmt::format("spec: an issuer has exactly one type, such as selfSigned or ca, and this has {}",
                                types.empty() ? "none" : shorten(join(types, " and "), 200));
    return issuer;
  }
  const auto& type = types.front();
  if (type != "selfSigned" && type != "ca") {
    issuer.type = Issuer::Type::Other;
    issuer.detail = type;
    return issuer;
  }
  const auto& settings = at(object, {"spec", type});
  issuer.detail = mistakeIn(type, settings);
  if (issuer.detail.empty()) {
    issuer.type = type == "ca" ? Issuer::Type::Ca : Issuer::Type::SelfSigned;
    issuer.secretName = stringAt(settings, {"secretName"});
    issuer.crlDistributionPoints = stringsAt(settings, {"crlDistributionPoints"});
    issuer.ocspServers = stringsAt(settings, {"ocspServers"});
    issuer.issuingCertificateUrls = stringsAt(settings, {"issuingCertificateURLs"});
  }
  return issuer;
}

Json statusPatch(const Certificate& certificate, const Status& status) {
  // In a merge patch, null removes the field.
  const auto time = [](const std::optional<WallTime>& value) { return value ? Json(formatTime(*value)) : Json(); };
  const auto count = [](std::int64_t value) { return value > 0 ? Json(value) : Json(); };
  auto patch = conditionsPatch(certificate, status);
  patch["status"].update({{"notBefore", time(status.notBefore)},
                          {"notAfter", time(status.notAfter)},
                          {"renewalTime", time(status.renewalTime)},
                          {"revision", count(status.revision)},
                          {"lastFailureTime", time(status.lastFailureTime)},
                          {"failedIssuanceAttempts", count(status.failedIssuanceAttempts)},
                          {"nextPrivateKeySecretName", nullptr}});
  return patch;
}

Json statusPatch(const Issuer& issuer, const Status& status) { return conditionsPatch(issuer, status); }

bool isSecretOf(const secrets::SecretData& secret, const Certificate& certificate) {
  return secrets::holdsMetadata(secret, "annotations", certificateNameAnnotation, certificate.name);
}

const Certificate* ownerAmong(const std::vector<const Certificate*>& claimants, const secrets::SecretData* secret) {
  if (claimants.size() < 2) {
    return claimants.empty() ? nullptr : claimants.front();
  }
  return std::ranges::min(claimants, {}, [secret](const Certificate* each) {
    const bool named = secret != nullptr && isSecretOf(*secret, *each);
    return std::tuple(!named, each->createdAt, std::string_view(each->name));
  });
}

} // namespace certkeeper::certmanager
