#include "controllers/registration/manifest.hpp"

#include "base/text.hpp"
#include "controllers/registration/field_types.hpp"
#include "encoding/yaml.hpp"
#include "net/url.hpp"
#include "pki/bundle.hpp"
#include "pki/names.hpp"

#include <algorithm>

namespace certkeeper::controllers {
namespace {

constexpr std::size_t maxConfigurations = 64;

std::vector<targets::ClientConfig> clientConfigsOf(const Configuration& configuration, const Json& object) {
  return targets::readClientConfigs(configuration.name.kind->resource, object);
}

Json::json_pointer pointerTo(const targets::ClientConfig& config) {
  return Json::json_pointer(config.bundlePath).parent_pointer();
}

Result<Configuration> readConfiguration(const kube::Resource& resource, const Json& object, const std::string& ns) {
  Configuration read{{targets::kindOf(resource), "", kube::nameOf(object)}};
  if (const auto checked = checkFieldTypes(object); !checked) {
    return fail("{} {}: {}", resource.kind, quote(read.name.name), checked.error().message);
  }
  if (!kube::isDnsSubdomain(read.name.name)) {
    return fail("a {} has the name {}: use lower-case letters, digits, '-' and '.'", resource.kind,
                quote(read.name.name));
  }
  if (const auto version = stringAt(object, {"apiVersion"}); version != resource.apiVersion()) {
    return fail("{} has the apiVersion {}: use {}", read.name.text(), quote(version), resource.apiVersion());
  }
  read.object["metadata"]["name"] = read.name.name;
  for (const auto* key : {"labels", "annotations", "ownerReferences"}) {
    if (const auto& value = at(object, {"metadata", key}); !value.is_null()) {
      read.object["metadata"][key] = value;
    }
  }
  if (itemsAt(object, {"webhooks"}).empty()) {
    return fail("{} has no webhooks", read.name.text());
  }
  read.object["webhooks"] = at(object, {"webhooks"});
  for (const auto& config : clientConfigsOf(read, object)) {
    if (config.destination.serverName().empty()) {
      return fail("webhook {} of {} calls nothing: give its clientConfig a service or a url", quote(config.webhook),
                  read.name.text());
    }
    if (config.destination.isService() && config.destination.ns.empty()) {
      read.object[pointerTo(config) / "service" / "namespace"] = ns;
    }
  }
  return read;
}

Result<> addObject(Manifest& manifest, const Json& object, const std::string& ns) {
  const auto& mutating = kube::resources::mutatingWebhookConfiguration;
  const auto kindName = stringAt(object, {"kind"});
  const auto& resource = kindName == mutating.kind ? mutating : kube::resources::validatingWebhookConfiguration;
  if (kindName.empty()) {
    return fail("it holds a document without a kind: give Kubernetes objects");
  }
  if (kindName != resource.kind) {
    manifest.skipped.insert(kindName);
    return {};
  }
  auto configuration = readConfiguration(resource, object, ns);
  if (!configuration) {
    return configuration.error();
  }
  if (std::ranges::count(manifest.configurations, configuration->name, &Configuration::name) > 0) {
    return fail("it holds {} twice: remove one", configuration->name.text());
  }
  if (manifest.configurations.size() == maxConfigurations) {
    return fail("it holds more than {} webhook configurations", maxConfigurations);
  }
  manifest.configurations.push_back(std::move(*configuration));
  return {};
}

/// Returns the certificates that the webhook of this name has in `live`, after those of `roots` that it lacks.
std::string extendedBundle(const std::vector<targets::ClientConfig>& live, const std::string& webhook,
                           pki::Certificates roots) {
  const auto found = std::ranges::find(live, webhook, &targets::ClientConfig::webhook);
  const auto bundle = pki::parseBundle(found == live.end() ? "" : found->bundle);
  const auto present = bundle ? bundle->certificates : pki::Certificates();
  std::erase_if(roots, [&present](const auto& root) { return std::ranges::count(present, root) > 0; });
  return pki::encodeBundle(roots) + pki::encodeBundle(present);
}

} // namespace

Result<Manifest> parseManifest(std::string_view text, const std::string& ns) {
  const auto documents = parseYamlDocuments(text);
  if (!documents) {
    return documents.error();
  }
  Manifest manifest;
  for (const auto& document : *documents) {
    const bool isList = stringAt(document, {"kind"}).ends_with("List");
    for (const auto& object : isList ? itemsAt(document, {"items"}) : Json::array_t(1, document)) {
      if (const auto added = addObject(manifest, object, ns); !added) {
        return added.error();
      }
    }
  }
  if (manifest.configurations.empty()) {
    return fail("it holds no ValidatingWebhookConfiguration or MutatingWebhookConfiguration");
  }
  return manifest;
}

Result<tlsprobe::Endpoint> parseServerAddress(std::string_view text) {
  const auto [host, portText] = net::splitHostPort(trim(text));
  const auto port = parseUnsigned(portText).value_or(0);
  const auto name = net::isIpAddress(host) ? pki::normalizeIp(host) : pki::normalizeDnsName(host);
  if (port < 1 || port > 65535 || !name || name->starts_with('*') || *name == "0.0.0.0" || *name == "::") {
    return fail("{} is not the HOST:PORT at which the API server reaches the webhook, such as 192.168.1.7:9443",
                quote(text));
  }
  return tlsprobe::Endpoint{*name, static_cast<std::uint16_t>(port)};
}

Result<int> parseWebhookTimeout(std::string_view text) {
  const auto bare = parseUnsigned(trim(text));
  const auto duration = parseDuration(bare ? fmt::format("{}s", *bare) : std::string(text));
  if (!duration || *duration < 1s || *duration > 30s || *duration % 1s != 0ms) {
    return fail("{} is not a whole number of seconds from 1s to 30s", quote(text));
  }
  return static_cast<int>(*duration / 1s);
}

void redirect(Manifest& manifest, const tlsprobe::Endpoint& address, const std::string& service) {
  const bool callsOurs = std::ranges::any_of(manifest.configurations, [&service](const Configuration& each) {
    return std::ranges::any_of(clientConfigsOf(each, each.object), [&service](const auto& config) {
      return config.destination.isService() && config.destination.service == service;
    });
  });
  for (auto& configuration : manifest.configurations) {
    for (const auto& config : clientConfigsOf(configuration, configuration.object)) {
      if (config.destination.isService() && (!callsOurs || config.destination.service == service)) {
        auto& client = configuration.object[pointerTo(config)];
        client["url"] = fmt::format("https://{}{}", net::joinHostPort(address.host, address.port),
                                    stringAt(client, {"service", "path"}));
        client.erase("service");
      }
    }
  }
}

void setTimeouts(Manifest& manifest, int seconds) {
  for (auto& configuration : manifest.configurations) {
    for (auto& webhook : configuration.object["webhooks"]) {
      webhook["timeoutSeconds"] = seconds;
    }
  }
}

Destinations servedDestinations(const Configuration& configuration, const secrets::Spec& spec) {
  Destinations served;
  for (const auto& config : clientConfigsOf(configuration, configuration.object)) {
    if (spec.serves(config.destination.serverName())) {
      served.insert(config.destination);
    }
  }
  return served;
}

std::vector<std::string> warningsAbout(const Manifest& manifest, const secrets::Spec& spec) {
  std::vector<std::string> warnings;
  for (const auto& configuration : manifest.configurations) {
    for (const auto& config : clientConfigsOf(configuration, configuration.object)) {
      const auto& webhook = configuration.object.at(pointerTo(config).parent_pointer());
      if (config.destination.isService() && !spec.serves(config.destination.serverName()) && config.bundle.empty() &&
          stringAt(webhook, {"failurePolicy"}) != "Ignore") {
        warnings.push_back(fmt::format(
            "webhook {} of {} calls {}, a name that is not in this certificate. It will block its requests until "
            "something else gives it a caBundle: correct its service, or move it out of the --register file",
            quote(config.webhook), configuration.name.text(), quote(config.destination.serverName())));
      }
    }
  }
  return warnings;
}

Result<> checkDestinations(const Manifest& manifest, const secrets::Spec& spec) {
  for (const auto& configuration : manifest.configurations) {
    if (servedDestinations(configuration, spec).empty()) {
      const auto called = clientConfigsOf(configuration, configuration.object).front().destination;
      auto names = spec.dnsNames;
      names.insert(names.end(), spec.ips.begin(), spec.ips.end());
      return fail("{} calls {}, but the certificate is for {}: correct its clientConfig, or --service",
                  configuration.name.text(), quote(called.serverName()), shorten(join(names), 400));
    }
  }
  return {};
}

Json registrationBody(const Configuration& configuration, const secrets::Spec& spec, const pki::Certificates& roots,
                      const Json& live) {
  auto body = configuration.object;
  const auto liveConfigs = clientConfigsOf(configuration, live);
  for (const auto& config : clientConfigsOf(configuration, body)) {
    const bool ours = spec.serves(config.destination.serverName());
    const auto bundle = extendedBundle(liveConfigs, config.webhook, ours ? roots : pki::Certificates());
    if (ours || (config.bundle.empty() && !bundle.empty())) {
      body[Json::json_pointer(config.bundlePath)] = encodeBase64(bundle);
    }
  }
  if (!live.is_null()) {
    body["metadata"]["resourceVersion"] = kube::resourceVersionOf(live);
  }
  return body;
}

} // namespace certkeeper::controllers
