#include "api/serving_certificate.hpp"

#include "base/text.hpp"
#include "pki/digest.hpp"

#include <algorithm>

namespace certkeeper::api {

std::size_t statusHashOf(Json status) {
  if (!itemsAt(status, {"conditions"}).empty() && status["conditions"][0].is_object()) {
    status["conditions"][0].erase("lastTransitionTime");
  }
  return std::hash<std::string>()(dumpJson(status));
}

bool ServingCertificate::hasFinalizer() const { return std::ranges::count(finalizers, withdrawFinalizer) > 0; }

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
                              .settings = settingsFromJson(at(object, {"spec"})),
                              .deletesSecrets = stringAt(object, {"spec", "deletionPolicy"}) == "Delete",
                              .issued = !at(status, {"notAfter"}).is_null(),
                              .statusHash = statusHashOf(status)};
  auto& settings = resource.settings;
  // Targets ask for the bundle themselves, so that an author cannot make us write outside the namespace.
  settings.inject.clear();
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
