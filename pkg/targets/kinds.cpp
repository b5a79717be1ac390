#include "targets/kinds.hpp"

#include "base/text.hpp"

#include <algorithm>
#include <array>

namespace certkeeper::targets {
namespace {

using Configs = std::vector<ClientConfig>;

constexpr auto injectLabel = "certkeeper.dev/inject";

Configs readWebhooks(const Json& object) {
  Configs configs;
  for (const auto& webhook : itemsAt(object, {"webhooks"})) {
    const auto path = fmt::format("/webhooks/{}/clientConfig", configs.size());
    configs.emplace_back(readClientConfig(at(webhook, {"clientConfig"}), path)).webhook = stringAt(webhook, {"name"});
  }
  return configs;
}

Configs readCrd(const Json& object) {
  const auto& conversion = at(object, {"spec", "conversion"});
  if (stringAt(conversion, {"strategy"}) != "Webhook") {
    return {};
  }
  return {readClientConfig(at(conversion, {"webhook", "clientConfig"}), "/spec/conversion/webhook/clientConfig")};
}

Configs readApiService(const Json& object) {
  return at(object, {"spec", "service"}).is_object() ? Configs{readClientConfig(at(object, {"spec"}), "/spec")}
                                                     : Configs();
}

Configs readConfigMap(const Json& object) {
  const auto binary = decodeBase64(stringAt(object, {"binaryData", configMapKey})).value_or("");
  return {{.bundle = stringAt(object, {"data", configMapKey}) + binary}};
}

Configs readTrustBundle(const Json& object) { return {{.bundle = stringAt(object, {"spec", "trustBundle"})}}; }

/// A merge patch would replace the whole list of webhooks.
Patch writeByJsonPatch(const std::string& resourceVersion, const Configs& changed) {
  Json operations;
  const auto add = [&operations](const char* operation, const std::string& path, const std::string& value) {
    operations.push_back({{"op", operation}, {"path", path}, {"value", value}});
  };
  add("replace", "/metadata/resourceVersion", resourceVersion);
  for (const auto& config : changed) {
    const auto webhook = Json::json_pointer(config.bundlePath).parent_pointer().parent_pointer();
    add("test", (webhook / "name").to_string(), config.webhook);
    add("add", config.bundlePath, encodeBase64(config.bundle));
  }
  return {kube::PatchType::JsonPatch, std::move(operations)};
}

/// In a merge patch, null removes the field.
Json nullIfEmpty(const std::string& text) { return text.empty() ? Json() : Json(text); }

Patch writeCaBundle(const std::string& resourceVersion, const Configs& changed) {
  Patch patch;
  patch.body["metadata"]["resourceVersion"] = resourceVersion;
  patch.body[Json::json_pointer(changed.front().bundlePath)] = nullIfEmpty(encodeBase64(changed.front().bundle));
  return patch;
}

/// The API server refuses a bundle beside `insecureSkipTLSVerify`.
Patch writeApiService(const std::string& resourceVersion, const Configs& changed) {
  auto patch = writeCaBundle(resourceVersion, changed);
  patch.body["spec"]["insecureSkipTLSVerify"] = nullptr;
  return patch;
}

Patch writeConfigMap(const std::string& resourceVersion, const Configs& changed) {
  Patch patch;
  patch.body["metadata"]["resourceVersion"] = resourceVersion;
  patch.body["data"][configMapKey] = nullIfEmpty(changed.front().bundle);
  patch.body["binaryData"][configMapKey] = nullptr;
  return patch;
}

Patch writeTrustBundle(const std::string& resourceVersion, const Configs& changed) {
  Patch patch;
  patch.body["metadata"]["resourceVersion"] = resourceVersion;
  patch.body["spec"]["trustBundle"] = changed.front().bundle;
  return patch;
}

} // namespace

std::span<const Kind> kinds() {
  static const std::array table{
      Kind{.resource = kube::resources::validatingWebhookConfiguration,
           .name = "validatingwebhookconfiguration",
           .read = readWebhooks,
           .write = writeByJsonPatch},
      Kind{.resource = kube::resources::mutatingWebhookConfiguration,
           .name = "mutatingwebhookconfiguration",
           .read = readWebhooks,
           .write = writeByJsonPatch},
      Kind{.resource = kube::resources::customResourceDefinition,
           .name = "crd",
           .alias = "customresourcedefinition",
           .pageSize = 10,
           .skippedKey = "schema",
           .releasesField = true,
           .read = readCrd,
           .write = writeCaBundle},
      Kind{.resource = kube::resources::apiService,
           .name = "apiservice",
           .read = readApiService,
           .write = writeApiService},
      Kind{.resource = kube::resources::configMap,
           .name = "configmap",
           .alias = "cm",
           .gate = Gate::InOwnNamespace,
           .callsServer = false,
           .optInLabel = injectLabel,
           .managedField = "f:ca.crt",
           .maxBytes = std::size_t{1024} * 1024,
           .read = readConfigMap,
           .write = writeConfigMap},
      Kind{.resource = clusterTrustBundles,
           .name = "clustertrustbundle",
           .callsServer = false,
           .optional = true,
           .optInLabel = injectLabel,
           .managedField = "f:trustBundle",
           .maxBytes = std::size_t{1024} * 1024,
           .read = readTrustBundle,
           .write = writeTrustBundle},
  };
  return table;
}

Patch releaseFields(const std::string& resourceVersion, std::size_t entry) {
  auto patch = writeByJsonPatch(resourceVersion, {});
  patch.body.push_back({{"op", "remove"}, {"path", fmt::format("/metadata/managedFields/{}", entry)}});
  return patch;
}

const Kind* kindOf(const kube::Resource& resource) {
  const auto found = std::ranges::find(kinds(), resource, &Kind::resource);
  return found == kinds().end() ? nullptr : &*found;
}

} // namespace certkeeper::targets
