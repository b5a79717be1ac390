#include "cli/doctor/hook.hpp"

#include "base/text.hpp"
#include "pki/bundle.hpp"

namespace certkeeper::doctor {
namespace {

Impact impactOfAdmission(const Json& webhook) {
  if (itemsAt(webhook, {"rules"}).empty()) {
    return Impact::NeverCalled;
  }
  return stringAt(webhook, {"failurePolicy"}) == "Ignore" ? Impact::SkipsWebhook : Impact::RefusesRequests;
}

/// With one version there is nothing to convert. The API server still does not serve a CRD whose bundle it cannot read.
Impact impactOfConversion(const Json& crd, const std::string& bundle) {
  const auto parsed = pki::parseBundle(bundle);
  const bool readable = bundle.empty() || (parsed && !parsed->readByGo.empty());
  return itemsAt(crd, {"spec", "versions"}).size() == 1 && readable ? Impact::NeverCalled : Impact::BreaksConversion;
}

std::string whyUnavailable(const Json& apiService) {
  for (const auto& condition : itemsAt(apiService, {"status", "conditions"})) {
    if (stringAt(condition, {"type"}) == "Available" && stringAt(condition, {"status"}) == "False") {
      return stringAt(condition, {"reason"}) + ": " + stringAt(condition, {"message"});
    }
  }
  return {};
}

} // namespace

std::string Hook::object() const {
  return (kind == kube::resources::customResourceDefinition.kind ? "crd" : lowerCase(kind)) + "/" + name;
}

std::vector<kube::Resource> hookResources() {
  std::vector<kube::Resource> resources;
  for (const auto& kind : targets::kinds()) {
    if (kind.callsServer) {
      resources.push_back(kind.resource);
    }
  }
  return resources;
}

std::vector<Hook> hooksOf(const kube::Resource& resource, const Json& object) {
  const auto source = certmanager::caSourceOf(object);
  std::vector<Hook> hooks;
  for (const auto& config : targets::readClientConfigs(resource, object)) {
    Hook hook{.kind = resource.kind,
              .name = kube::nameOf(object),
              .webhook = config.webhook,
              .destination = config.destination,
              .bundle = config.bundle,
              .bundlePath = config.bundlePath,
              .skipsVerification = config.skipsVerification};
    hook.bundleOwner = ownerOfBundle(object, hook.object());
    hook.caSource = source ? *source : certmanager::CaSource();
    if (resource == kube::resources::customResourceDefinition) {
      hook.impact = impactOfConversion(object, hook.bundle);
    } else if (resource == kube::resources::apiService) {
      hook.impact = Impact::BreaksApi;
      hook.unavailability = whyUnavailable(object);
    } else {
      hook.impact = impactOfAdmission(itemsAt(object, {"webhooks"})[hooks.size()]);
    }
    hooks.push_back(std::move(hook));
  }
  return hooks;
}

} // namespace certkeeper::doctor
