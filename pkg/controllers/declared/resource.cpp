#include "controllers/declared/resource.hpp"

#include "base/text.hpp"
#include "controllers/scope/scope.hpp"

#include <algorithm>

namespace certkeeper::controllers {
namespace {

using kube::Json;

constexpr std::size_t maxTargetsInStatus = 100;

Json statusWith(const Declaration& declaration, bool ready, std::string_view reason, const std::string& message) {
  Json status;
  status["observedGeneration"] = declaration.generation;
  status["conditions"].push_back({{"type", "Ready"},
                                  {"status", ready ? "True" : "False"},
                                  {"reason", reason},
                                  {"message", shorten(printable(message), 2048)},
                                  {"observedGeneration", declaration.generation}});
  return status;
}

std::string_view failureOf(rotation::Notice::Phase phase) {
  using enum rotation::Notice::Phase;
  return phase == Ca ? "CAFailed" : (phase == Trust ? "TrustFailed" : "LeafFailed");
}

Json conditionOf(const Declaration& declaration, const Standing& standing) {
  if (const auto* problem = standing.problem()) {
    return statusWith(declaration, false, failureOf(problem->phase), problem->message);
  }
  if (!standing.usable) {
    return statusWith(declaration, false, standing.ca ? "LeafPending" : "CAPending", "no usable leaf is stored yet");
  }
  const auto distrusts = [](const TargetStanding& target) { return !target.foreign && !target.verdict.trustsLeaf; };
  if (const auto target = std::ranges::find_if(standing.targets, distrusts); target != standing.targets.end()) {
    return statusWith(declaration, false, "TrustPending", fmt::format("{} does not trust the leaf", target->name));
  }
  if (standing.switchPending) {
    return statusWith(declaration, true, "Rotating",
                      "the next leaf waits until the targets have held its CA for the propagation delay");
  }
  return statusWith(declaration, true, "Sound", "a usable leaf is stored, and every target trusts it");
}

} // namespace

std::size_t statusHashOf(Json status) {
  if (!kube::itemsAt(status, {"conditions"}).empty() && status["conditions"][0].is_object()) {
    status["conditions"][0].erase("lastTransitionTime");
  }
  return std::hash<std::string>()(kube::dumpJson(status));
}

bool Declaration::hasFinalizer() const { return std::ranges::count(finalizers, withdrawFinalizer) > 0; }

Declaration readDeclaration(const Json& object) {
  const auto& status = kube::at(object, {"status"});
  Declaration declaration{.uid = kube::uidOf(object),
                          .resourceVersion = kube::resourceVersionOf(object),
                          .generation = kube::integerAt(object, {"metadata", "generation"}).value_or(0),
                          .createdAt =
                              parseTime(kube::stringAt(object, {"metadata", "creationTimestamp"})).value_or(WallTime()),
                          .deleting = !kube::at(object, {"metadata", "deletionTimestamp"}).is_null(),
                          .finalizers = kube::stringsAt(object, {"metadata", "finalizers"}),
                          .annotations = ourAnnotations(object),
                          .settings = rotation::settingsFromJson(kube::at(object, {"spec"})),
                          .deletesAll = kube::stringAt(object, {"spec", "deletionPolicy"}) == "Delete",
                          .issued = !kube::at(status, {"notAfter"}).is_null(),
                          .statusHash = statusHashOf(status)};
  auto& settings = declaration.settings;
  // Targets opt in; an author never names them.
  settings.inject.clear();
  settings.caSecret = settings.caSecret.empty() ? kube::nameOf(object) + "-ca" : settings.caSecret;
  settings.tlsSecret = settings.tlsSecret.empty() ? kube::nameOf(object) + "-tls" : settings.tlsSecret;
  declaration.holdsSecret = kube::stringAt(status, {"tlsSecret"}) == settings.tlsSecret;
  for (const auto& condition : kube::itemsAt(status, {"conditions"})) {
    if (kube::stringAt(condition, {"type"}) == "Ready") {
      declaration.readyStatus = kube::stringAt(condition, {"status"});
      declaration.readySince = kube::stringAt(condition, {"lastTransitionTime"});
    }
  }
  return declaration;
}

Json statusOf(const Declaration& declaration, const Standing& standing) {
  auto status = conditionOf(declaration, standing);
  status["caSecret"] = declaration.settings.caSecret;
  status["tlsSecret"] = declaration.settings.tlsSecret;
  const auto addLifetime = [&status](const char* expiryField, const char* renewalField,
                                     const std::optional<rotation::Lifetime>& lifetime) {
    if (lifetime) {
      status[expiryField] = formatTime(lifetime->notAfter);
      if (!lifetime->external) {
        status[renewalField] = formatTime(lifetime->renewAt);
      }
    }
  };
  addLifetime("notAfter", "renewalTime", standing.leaf);
  addLifetime("caNotAfter", "caRenewalTime", standing.ca);
  auto targets = standing.targets;
  std::ranges::stable_sort(targets, {}, &TargetStanding::foreign);
  targets.resize(std::min(targets.size(), maxTargetsInStatus));
  for (const auto& target : targets) {
    status["targets"].push_back({{"name", target.name}, {"inSync", target.verdict.inSync}});
  }
  return status;
}

Json statusOf(const Declaration& declaration, const Obstacle& obstacle) {
  return statusWith(declaration, false, obstacle.reason, obstacle.message);
}

Json statusPatch(const Declaration& declaration, Json status, WallTime now) {
  auto& ready = status["conditions"][0];
  const bool unchanged =
      kube::stringAt(ready, {"status"}) == declaration.readyStatus && !declaration.readySince.empty();
  ready["lastTransitionTime"] = unchanged ? declaration.readySince : formatTime(now);
  for (const auto* field :
       {"caSecret", "tlsSecret", "notAfter", "renewalTime", "caNotAfter", "caRenewalTime", "targets"}) {
    status.emplace(field, nullptr);
  }
  Json patch;
  patch["metadata"]["resourceVersion"] = declaration.resourceVersion;
  patch["status"] = std::move(status);
  return patch;
}

Json exclusionPatch(const Declaration& declaration, const Obstacle& obstacle, WallTime now) {
  Json patch;
  patch["metadata"]["resourceVersion"] = declaration.resourceVersion;
  patch["status"] = statusOf(declaration, obstacle);
  patch["status"]["conditions"][0].update({{"status", "Unknown"}, {"lastTransitionTime", formatTime(now)}});
  return patch;
}

Json finalizerPatch(const Declaration& declaration, bool wanted) {
  auto finalizers = declaration.finalizers;
  std::erase(finalizers, withdrawFinalizer);
  if (wanted) {
    finalizers.emplace_back(withdrawFinalizer);
  }
  Json patch;
  patch["metadata"] = {{"resourceVersion", declaration.resourceVersion}, {"finalizers", finalizers}};
  return patch;
}

Json ownerReference(const std::string& name, const Declaration& declaration) {
  return {{"apiVersion", servingCertificates.apiVersion()},
          {"kind", servingCertificates.kind},
          {"name", name},
          {"uid", declaration.uid}};
}

std::optional<Json> ownershipPatch(const std::string& name, const Declaration& declaration, const StoredSecret& secret,
                                   SecretUse use) {
  const auto& annotations = secret.content.annotations;
  const bool owns = declaration.deletesAll && use != SecretUse::Shared &&
                    rotation::valueAt(annotations, createdForAnnotation) == name;
  Json patch;
  const bool owned = std::ranges::count(secret.ownerUids, declaration.uid) > 0;
  // A deletion may have asked for orphans.
  if (owns != owned && (owned || !declaration.deleting)) {
    patch["metadata"]["ownerReferences"].push_back(owns ? ownerReference(name, declaration)
                                                        : Json{{"$patch", "delete"}, {"uid", declaration.uid}});
  }
  if (const auto mark = rotation::valueAt(annotations, rotation::certificateAnnotation);
      use == SecretUse::Tls && !mark.empty() && mark != name) {
    patch["metadata"]["annotations"][rotation::certificateAnnotation] = name;
  }
  if (patch.is_null()) {
    return std::nullopt;
  }
  patch["metadata"]["resourceVersion"] = secret.resourceVersion;
  return patch;
}

} // namespace certkeeper::controllers
