#include "controllers/certificate/objects.hpp"

#include "base/text.hpp"
#include "net/url.hpp"

#include <algorithm>

namespace certkeeper::controllers {
namespace {

using kube::Json;
using rotation::TargetKind;

/// A writer that removes a field owns nothing afterwards, so without an owner every other writer is a suspect.
std::string otherWritersOf(const Json& object, std::string_view field) {
  std::vector<std::string> owners;
  std::vector<std::string> others;
  for (const auto& entry : kube::itemsAt(object, {"metadata", "managedFields"})) {
    const auto manager = kube::stringAt(entry, {"manager"});
    if (manager != kube::fieldManager && kube::stringAt(entry, {"subresource"}).empty()) {
      const bool owns = kube::dumpJson(kube::at(entry, {"fieldsV1"})).find(field) != std::string::npos;
      (owns ? owners : others).push_back(quote(manager));
    }
  }
  return join(owners.empty() ? others : owners, " or ");
}

StoredObject readObject(const Json& object, std::string_view field) {
  return {kube::uidOf(object), kube::resourceVersionOf(object), otherWritersOf(object, field)};
}

std::string decodedAt(const Json& root, kube::JsonPath path) {
  return decodeBase64(kube::stringAt(root, path)).value_or("");
}

/// A webhook's `clientConfig` and an APIService's `spec` have these fields in common.
rotation::Endpoint readEndpoint(const Json& config, std::string name) {
  rotation::Endpoint endpoint{.name = std::move(name),
                              .bundle = decodedAt(config, {"caBundle"}),
                              .skipsVerification = kube::boolAt(config, {"insecureSkipTLSVerify"})};
  if (const auto& service = kube::at(config, {"service"}); service.is_object()) {
    endpoint.host = fmt::format("{}.{}.svc", kube::stringAt(service, {"name"}), kube::stringAt(service, {"namespace"}));
  } else if (const auto url = net::parseOrigin(kube::stringAt(config, {"url"}))) {
    endpoint.host = url->host;
  }
  return endpoint;
}

std::vector<rotation::Endpoint> readEndpoints(TargetKind kind, const Json& object) {
  std::vector<rotation::Endpoint> endpoints;
  switch (kind) {
  case TargetKind::ValidatingWebhooks:
  case TargetKind::MutatingWebhooks:
    for (const auto& webhook : kube::itemsAt(object, {"webhooks"})) {
      endpoints.push_back(readEndpoint(kube::at(webhook, {"clientConfig"}), kube::stringAt(webhook, {"name"})));
    }
    break;
  case TargetKind::Crd:
    if (kube::stringAt(object, {"spec", "conversion", "strategy"}) == "Webhook") {
      endpoints.push_back(readEndpoint(kube::at(object, {"spec", "conversion", "webhook", "clientConfig"}), {}));
    }
    break;
  case TargetKind::ApiService:
    if (kube::at(object, {"spec", "service"}).is_object()) {
      endpoints.push_back(readEndpoint(kube::at(object, {"spec"}), {}));
    }
    break;
  case TargetKind::ConfigMap:
    endpoints.push_back({.bundle = kube::stringAt(object, {"data", rotation::bundleKey}) +
                                   decodedAt(object, {"binaryData", rotation::bundleKey})});
    break;
  }
  return endpoints;
}

/// A merge patch would replace the whole list of webhooks.
Patch webhooksPatch(const StoredTarget& stored, const std::map<std::size_t, std::string>& bundles) {
  auto operations = Json::array();
  const auto add = [&operations](const char* operation, const std::string& path, const std::string& value) {
    operations.push_back({{"op", operation}, {"path", path}, {"value", value}});
  };
  add("replace", "/metadata/resourceVersion", stored.resourceVersion);
  for (const auto& [index, bundle] : bundles) {
    add("test", fmt::format("/webhooks/{}/name", index), stored.endpoints[index].name);
    add("add", fmt::format("/webhooks/{}/clientConfig/caBundle", index), encodeBase64(bundle));
  }
  return {kube::PatchType::JsonPatch, std::move(operations)};
}

} // namespace

rotation::StringMap ourAnnotations(const Json& object) {
  rotation::StringMap annotations;
  for (const auto& [key, value] : kube::membersAt(object, {"metadata", "annotations"})) {
    if (key.starts_with(rotation::namePrefix)) {
      annotations.emplace(key, kube::stringAt(value));
    }
  }
  return annotations;
}

StoredSecret readSecret(const Json& object) {
  StoredSecret secret{readObject(object, R"("f:data")")};
  auto& content = secret.content;
  content.type = kube::stringAt(object, {"type"});
  content.managed = kube::stringAt(object, {"metadata", "labels", rotation::managedLabel}) == "true";
  content.annotations = ourAnnotations(object);
  for (const auto& [key, value] : kube::membersAt(object, {"data"})) {
    content.data.emplace(key, decodedAt(value, {})).first->second.shrink_to_fit();
  }
  for (const auto& owner : kube::itemsAt(object, {"metadata", "ownerReferences"})) {
    secret.ownerUids.push_back(kube::stringAt(owner, {"uid"}));
  }
  return secret;
}

StoredTarget readTarget(TargetKind kind, const Json& object) {
  return {readObject(object, kind == TargetKind::ConfigMap ? R"("f:ca.crt")" : R"("f:caBundle")"),
          kube::integerAt(object, {"metadata", "generation"}).value_or(0), readEndpoints(kind, object)};
}

const kube::Resource& resourceOf(TargetKind kind) {
  switch (kind) {
  case TargetKind::ValidatingWebhooks: return kube::resources::validatingWebhookConfiguration;
  case TargetKind::MutatingWebhooks: return kube::resources::mutatingWebhookConfiguration;
  case TargetKind::Crd: return kube::resources::customResourceDefinition;
  case TargetKind::ApiService: return kube::resources::apiService;
  case TargetKind::ConfigMap: break;
  }
  return kube::resources::configMap;
}

kube::ObjectRef refOf(const rotation::TargetName& target) { return {resourceOf(target.kind), target.ns, target.name}; }

rotation::TargetName targetNameOf(const kube::ObjectRef& ref) {
  return {*std::ranges::find(targetKinds, ref.resource, resourceOf), ref.ns, ref.name};
}

kube::ObjectRef secretRef(const rotation::Spec& spec, const std::string& name) {
  return {kube::resources::secret, spec.ns, name};
}

Json secretBody(const rotation::SecretChange& change, const StoredSecret* stored) {
  Json body;
  auto& metadata = body["metadata"];
  metadata["labels"][rotation::managedLabel] = "true";
  for (const auto& [key, value] : change.annotations) {
    if (!value.empty()) {
      metadata["annotations"][key] = value;
    } else if (stored != nullptr && stored->content.annotations.contains(key)) {
      metadata["annotations"][key] = nullptr;
    }
  }
  for (const auto& [key, value] : change.data) {
    if (value) {
      body["data"][key] = encodeBase64(*value);
    } else if (stored != nullptr) {
      body["data"][key] = nullptr;
    }
  }
  if (stored != nullptr) {
    metadata["resourceVersion"] = stored->resourceVersion;
  } else {
    const bool usualKeys =
        change.data.contains(rotation::certificateKey) && change.data.contains(rotation::privateKeyKey);
    body["type"] = usualKeys ? "kubernetes.io/tls" : "Opaque";
  }
  return body;
}

Patch targetPatch(TargetKind kind, const StoredTarget& stored, const std::map<std::size_t, std::string>& bundles) {
  if (kind == TargetKind::ValidatingWebhooks || kind == TargetKind::MutatingWebhooks) {
    return webhooksPatch(stored, bundles);
  }
  const auto& bundle = bundles.at(0);
  const auto valueOrRemoval = [&bundle](std::string value) { return bundle.empty() ? Json() : Json(std::move(value)); };
  Json body;
  body["metadata"]["resourceVersion"] = stored.resourceVersion;
  if (kind == TargetKind::ConfigMap) {
    body["data"][rotation::bundleKey] = valueOrRemoval(bundle);
    body["binaryData"][rotation::bundleKey] = nullptr;
  } else if (kind == TargetKind::Crd) {
    body["spec"]["conversion"]["webhook"]["clientConfig"]["caBundle"] = valueOrRemoval(encodeBase64(bundle));
  } else {
    body["spec"]["caBundle"] = valueOrRemoval(encodeBase64(bundle));
    body["spec"]["insecureSkipTLSVerify"] = nullptr;
  }
  return {kube::PatchType::Merge, std::move(body)};
}

} // namespace certkeeper::controllers
