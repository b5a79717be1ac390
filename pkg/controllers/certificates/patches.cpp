#include "controllers/certificates/patches.hpp"

#include "base/text.hpp"
#include "controllers/scope/scope.hpp"

#include <algorithm>

namespace certkeeper::controllers {
namespace {

constexpr std::size_t maxMessageBytes = 2048;

void addCondition(Json& status, const api::ServingCertificate& resource, const Condition& condition) {
  status["conditions"].push_back({{"type", condition.type},
                                  {"status", condition.holds ? "True" : "False"},
                                  {"reason", condition.reason},
                                  {"message", shorten(printable(condition.message), maxMessageBytes)},
                                  {"observedGeneration", resource.generation}});
}

Json statusWith(const api::ServingCertificate& resource, bool ready, std::string_view reason,
                const std::string& message) {
  Json status;
  status["observedGeneration"] = resource.generation;
  addCondition(status, resource, {"Ready", ready, std::string(reason), message});
  return status;
}

/// Returns nothing unless the resource's status has this condition already, with the same value.
std::string sinceWhen(const api::ServingCertificate& resource, const Json& condition) {
  if (!resource.distribution) {
    return stringAt(condition, {"status"}) == resource.readyStatus ? resource.readySince : "";
  }
  for (const auto& stored : itemsAt(resource.distribution->conditions)) {
    if (at(stored, {"type"}) == at(condition, {"type"}) && at(stored, {"status"}) == at(condition, {"status"})) {
      return stringAt(stored, {"lastTransitionTime"});
    }
  }
  return {};
}

std::string_view failureOf(rotation::Notice::Phase phase) {
  using enum rotation::Notice::Phase;
  return phase == Ca ? "CAFailed" : (phase == Trust ? "TrustFailed" : "LeafFailed");
}

Json conditionOf(const api::ServingCertificate& resource, const reconcile::CertificateStatus& current) {
  if (const auto* problem = current.problem()) {
    return statusWith(resource, false, failureOf(problem->phase), problem->message);
  }
  if (!current.usable) {
    return statusWith(resource, false, current.ca ? "LeafPending" : "CAPending", "no usable leaf is stored yet");
  }
  const auto distrusts = [](const reconcile::TargetStatus& target) {
    return !target.foreign && !target.verdict.trustsLeaf;
  };
  if (const auto target = std::ranges::find_if(current.targets, distrusts); target != current.targets.end()) {
    return statusWith(resource, false, "TrustPending", fmt::format("{} does not trust the leaf", target->name));
  }
  if (current.switchPending) {
    return statusWith(
        resource, true, "Rotating",
        "a CA rotation is in progress: the new CA signs once every target has trusted it for spec.propagationDelay");
  }
  return statusWith(resource, true, "Sound", "a usable leaf is stored, and every target trusts it");
}

} // namespace

Json statusOf(const api::ServingCertificate& resource, const reconcile::CertificateStatus& current,
              const std::vector<Condition>& others) {
  auto status = conditionOf(resource, current);
  for (const auto& condition : others) {
    addCondition(status, resource, condition);
  }
  // Events expire, so the condition repeats the first warning for as long as it holds.
  const auto warning =
      std::ranges::find(current.notices, rotation::Notice::Severity::Warning, &rotation::Notice::severity);
  if (warning != current.notices.end()) {
    auto& message = status["conditions"][0]["message"];
    message = shorten(fmt::format("{}. Warning: {}", stringAt(message), printable(warning->message)), maxMessageBytes);
  }
  status["caSecret"] = resource.settings.caSecret;
  status["tlsSecret"] = resource.settings.tlsSecret;
  const auto addLifetime = [&status](const char* expiryField, const char* renewalField,
                                     const std::optional<rotation::Lifetime>& lifetime) {
    if (lifetime) {
      status[expiryField] = formatTime(lifetime->notAfter);
      if (!lifetime->external) {
        status[renewalField] = formatTime(lifetime->renewAt);
      }
    }
  };
  addLifetime("notAfter", "renewalTime", current.leaf);
  addLifetime("caNotAfter", "caRenewalTime", current.ca);
  auto targets = current.targets;
  std::ranges::stable_sort(targets, {}, &reconcile::TargetStatus::foreign);
  targets.resize(std::min(targets.size(), api::maxTargetsInStatus));
  for (const auto& target : targets) {
    status["targets"].push_back({{"name", target.name}, {"inSync", target.verdict.inSync}});
  }
  return status;
}

Json statusOf(const api::ServingCertificate& resource, const NotReadyReason& notReady) {
  return statusWith(resource, false, notReady.reason, notReady.message);
}

Json statusPatch(const api::ServingCertificate& resource, Json status, WallTime now) {
  for (auto& condition : status["conditions"]) {
    const auto since = sinceWhen(resource, condition);
    condition["lastTransitionTime"] = since.empty() ? formatTime(now) : since;
  }
  for (const auto* field :
       {"caSecret", "tlsSecret", "notAfter", "renewalTime", "caNotAfter", "caRenewalTime", "targets"}) {
    status.emplace(field, nullptr);
  }
  Json patch;
  patch["metadata"]["resourceVersion"] = resource.resourceVersion;
  patch["status"] = std::move(status);
  return patch;
}

Json exclusionPatch(const api::ServingCertificate& resource, const NotReadyReason& notReady, WallTime now) {
  Json patch;
  patch["metadata"]["resourceVersion"] = resource.resourceVersion;
  patch["status"] = statusOf(resource, notReady);
  patch["status"]["conditions"][0].update({{"status", "Unknown"}, {"lastTransitionTime", formatTime(now)}});
  return patch;
}

Json finalizerPatch(const api::ServingCertificate& resource, bool wanted) {
  auto finalizers = resource.finalizers;
  std::erase(finalizers, api::withdrawFinalizer);
  if (wanted) {
    finalizers.emplace_back(api::withdrawFinalizer);
  }
  Json patch;
  patch["metadata"] = {{"resourceVersion", resource.resourceVersion}, {"finalizers", finalizers}};
  return patch;
}

Json ownerReference(const std::string& name, const api::ServingCertificate& resource) {
  return {{"apiVersion", api::servingCertificates.apiVersion()},
          {"kind", api::servingCertificates.kind},
          {"name", name},
          {"uid", resource.uid}};
}

std::optional<Json> ownershipPatch(const std::string& name, const api::ServingCertificate& resource,
                                   const reconcile::StoredSecret& secret, SecretUse use) {
  const auto& annotations = secret.content.annotations;
  const bool owns = resource.deletesSecrets && use != SecretUse::Shared &&
                    secrets::valueAt(annotations, secrets::createdForAnnotation) == name;
  Json patch;
  const bool owned = std::ranges::count(secret.ownerUids, resource.uid) > 0;
  // A deletion may have asked for orphans.
  if (owns != owned && (owned || !resource.deleting)) {
    patch["metadata"]["ownerReferences"].push_back(owns ? ownerReference(name, resource)
                                                        : Json{{"$patch", "delete"}, {"uid", resource.uid}});
  }
  if (const auto mark = secrets::valueAt(annotations, secrets::certificateAnnotation);
      use == SecretUse::Tls && !mark.empty() && mark != name) {
    patch["metadata"]["annotations"][secrets::certificateAnnotation] = name;
  }
  if (patch.is_null()) {
    return std::nullopt;
  }
  patch["metadata"]["resourceVersion"] = secret.resourceVersion;
  return patch;
}

} // namespace certkeeper::controllers
