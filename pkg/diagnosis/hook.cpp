#include "diagnosis/hook.hpp"

#include "base/text.hpp"
#include "net/url.hpp"

namespace certkeeper::diagnosis {
namespace {

Destination destinationOf(const kube::Json& client) {
  if (const auto& service = kube::at(client, {"service"}); service.is_object()) {
    return {.ns = kube::stringAt(service, {"namespace"}),
            .service = kube::stringAt(service, {"name"}),
            .port = static_cast<std::uint16_t>(kube::integerAt(service, {"port"}).value_or(443))};
  }
  const auto url = net::parseOrigin(kube::stringAt(client, {"url"}));
  return url ? Destination{.host = url->host, .port = url->port} : Destination();
}

/// `client` is a clientConfig, or an APIService's spec, which has the same fields.
Hook hookAt(const kube::Resource& resource, const kube::Json& object, const kube::Json& client, std::string path) {
  return {.kind = resource.kind,
          .name = kube::nameOf(object),
          .destination = destinationOf(client),
          .bundle = decodeBase64(kube::stringAt(client, {"caBundle"})).value_or(""),
          .bundlePath = std::move(path) + "/caBundle"};
}

std::vector<Hook> admissionHooks(const kube::Resource& resource, const kube::Json& object) {
  std::vector<Hook> hooks;
  for (const auto& entry : kube::itemsAt(object, {"webhooks"})) {
    auto hook = hookAt(resource, object, kube::at(entry, {"clientConfig"}),
                       fmt::format("/webhooks/{}/clientConfig", hooks.size()));
    hook.webhook = kube::stringAt(entry, {"name"});
    if (kube::itemsAt(entry, {"rules"}).empty()) {
      hook.impact = Impact::NeverCalled;
    } else if (kube::stringAt(entry, {"failurePolicy"}) == "Ignore") {
      hook.impact = Impact::SkipsWebhook;
    }
    hooks.push_back(std::move(hook));
  }
  return hooks;
}

std::vector<Hook> conversionHooks(const kube::Resource& resource, const kube::Json& object) {
  const auto& conversion = kube::at(object, {"spec", "conversion"});
  if (kube::stringAt(conversion, {"strategy"}) != "Webhook") {
    return {};
  }
  auto hook = hookAt(resource, object, kube::at(conversion, {"webhook", "clientConfig"}),
                     "/spec/conversion/webhook/clientConfig");
  hook.impact = Impact::BreaksConversion;
  return {hook};
}

std::vector<Hook> apiServiceHooks(const kube::Resource& resource, const kube::Json& object) {
  const auto& spec = kube::at(object, {"spec"});
  if (!kube::at(spec, {"service"}).is_object()) {
    return {};
  }
  auto hook = hookAt(resource, object, spec, "/spec");
  hook.impact = Impact::BreaksApi;
  hook.skipsVerification = kube::boolAt(spec, {"insecureSkipTLSVerify"});
  for (const auto& condition : kube::itemsAt(object, {"status", "conditions"})) {
    if (kube::stringAt(condition, {"type"}) == "Available" && kube::stringAt(condition, {"status"}) == "False") {
      hook.unavailability = kube::stringAt(condition, {"reason"}) + ": " + kube::stringAt(condition, {"message"});
    }
  }
  return {hook};
}

} // namespace

std::string Destination::serverName() const { return isService() ? fmt::format("{}.{}.svc", service, ns) : host; }

std::string Destination::text() const {
  return isService() ? fmt::format("{}/{}:{}", ns, service, port) : net::joinHostPort(host, port);
}

std::string Hook::object() const {
  return (kind == kube::resources::customResourceDefinition.kind ? "crd" : lowerCase(kind)) + "/" + name;
}

std::vector<kube::Resource> hookResources() {
  return {kube::resources::mutatingWebhookConfiguration, kube::resources::validatingWebhookConfiguration,
          kube::resources::customResourceDefinition, kube::resources::apiService};
}

std::vector<Hook> hooksOf(const kube::Resource& resource, const kube::Json& object) {
  if (resource == kube::resources::customResourceDefinition) {
    return conversionHooks(resource, object);
  }
  return resource == kube::resources::apiService ? apiServiceHooks(resource, object) : admissionHooks(resource, object);
}

} // namespace certkeeper::diagnosis
