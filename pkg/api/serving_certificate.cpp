#include "api/serving_certificate.hpp"

#include "base/text.hpp"
#include "pki/digest.hpp"
#include "secrets/requesters.hpp"

#include <algorithm>

namespace certkeeper::api {
namespace {

Result<CaPublication> readCaPublication(const Json& publishCa) {
  auto selector = kube::readLabelSelector(at(publishCa, {"configMap", "namespaceSelector"}));
  if (!selector) {
    return fail("spec.publishCa.configMap.namespaceSelector: {}", selector.error().message);
  }
  return CaPublication{stringAt(publishCa, {"configMap", "name"}), std::move(*selector),
                       stringAt(publishCa, {"clusterTrustBundle", "name"})};
}

std::shared_ptr<const CaDistribution> readCaDistribution(const Json& object) {
  CaDistribution distribution;
  if (const auto& shareCa = at(object, {"spec", "shareCa"}); shareCa.is_object()) {
    distribution.share = readCaGrant(shareCa);
  }
  if (const auto& publishCa = at(object, {"spec", "publishCa"}); publishCa.is_object()) {
    distribution.publish = readCaPublication(publishCa);
  }
  if (!distribution.share && !distribution.publish) {
    return nullptr;
  }
  distribution.conditions = at(object, {"status", "conditions"});
  return std::make_shared<const CaDistribution>(std::move(distribution));
}

} // namespace

std::size_t statusHashOf(Json status) {
  for (std::size_t index = 0; index < itemsAt(status, {"conditions"}).size(); ++index) {
    if (auto& condition = status["conditions"][index]; condition.is_object()) {
      condition.erase("lastTransitionTime");
    }
  }
  return std::hash<std::string>()(dumpJson(status));
}

bool ServingCertificate::hasFinalizer() const { return std::ranges::count(finalizers, withdrawFinalizer) > 0; }

const CaGrant* ServingCertificate::grant() const {
  return distribution && distribution->share && *distribution->share ? &**distribution->share : nullptr;
}

const CaPublication* ServingCertificate::publication() const {
  return distribution && distribution->publish && *distribution->publish ? &**distribution->publish : nullptr;
}

ServingCertificate readServingCertificate(const Json& object) {
  const auto& status = at(object, {"status"});
  ServingCertificate resource{.uid = kube::uidOf(object),
                              .resourceVersion = kube::resourceVersionOf(object),
                              .generation = integerAt(object, {"metadata", "generation"}).value_or(0),
                              .createdAt =
                                  parseTime(stringAt(object, {"metadata", "creationTimestamp"})).value_or(WallTime()),
                              .deleting = !at(object, {"metadata", "deletionTimestamp"}).is_null(),
                              .finalizers = stringsAt(object, {"metadata", "finalizers"}),
                              .annotations = secrets::ourAnnotations(object),
                              .requesters = secrets::requestersOf(object),
                              .settings = settingsFromJson(at(object, {"spec"})),
                              .deletesSecrets = stringAt(object, {"spec", "deletionPolicy"}) == "Delete",
                              .distribution = readCaDistribution(object),
                              .issued = !at(status, {"notAfter"}).is_null(),
                              .statusHash = statusHashOf(status)};
  auto& settings = resource.settings;
  // Each target opts in with an annotation, so that a ServingCertificate's author cannot make the operator write to
  // objects outside the namespace.
  settings.inject.clear();
  if (settings.caNamespace == kube::namespaceOf(object)) {
    settings.caNamespace.clear();
  }
  settings.caSecret = settings.caSecret.empty() ? kube::nameOf(object) + "-ca" : settings.caSecret;
  settings.tlsSecret = settings.tlsSecret.empty() ? kube::nameOf(object) + "-tls" : settings.tlsSecret;
  resource.holdsSecret = stringAt(status, {"tlsSecret"}) == settings.tlsSecret;
  for (const auto& condition : itemsAt(status, {"conditions"})) {
    if (stringAt(condition, {"type"}) == "Ready") {
      resource.readyStatus = stringAt(condition, {"status"});
      resource.readySince = stringAt(condition, {"lastTransitionTime"});
    }
  }
  return resource;
}

double spreadOf(const std::string& key) {
  return static_cast<double>(parseUnsigned(pki::sha256Hex(key).substr(0, 8), 16).value_or(0)) / 0x1p32;
}

} // namespace certkeeper::api
