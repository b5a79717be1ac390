#include "controllers/registration/manifest.hpp"

#include "base/text.hpp"
#include "controllers/registration/field_types.hpp"
#include "encoding/yaml.hpp"
#include "net/url.hpp"
#include "pki/bundle.hpp"
#include "pki/names.hpp"
#include "reconcile/objects.hpp"
#include "tlsprobe/service.hpp"

#include <algorithm>

namespace certkeeper::controllers {
namespace {

constexpr std::size_t maxConfigurations = 64;

std::optional<Callee> calleeOf(const Json& webhook) {
  const auto called = targets::readClientConfig(at(webhook, {"clientConfig"})).destination;
  if (called.isService()) {
    return Callee{called.serverName(), called.port,
                  kube::ObjectRef(kube::resources::service, called.ns, called.service)};
  }
  return called.host.empty() ? std::nullopt : std::optional(Callee{called.host, called.port});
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
  for (auto webhook : itemsAt(object, {"webhooks"})) {
    const auto callee = calleeOf(webhook);
    if (!callee) {
      return fail("webhook {} of {} calls nothing: give its clientConfig a service or a url",
                  quote(stringAt(webhook, {"name"})), read.name.text());
    }
    if (callee->service && callee->service->ns.empty()) {
      webhook["clientConfig"]["service"]["namespace"] = ns;
    }
    read.object["webhooks"].push_back(std::move(webhook));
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

std::vector<Json*> webhooksIn(Manifest& manifest) {
  std::vector<Json*> webhooks;
  for (auto& configuration : manifest.configurations) {
    for (auto& webhook : configuration.object["webhooks"]) {
      webhooks.push_back(&webhook);
    }
  }
  return webhooks;
}

std::string bundleFor(const Json& webhook, const pki::Certificates& roots, const Json& live) {
  pki::Certificates present;
  for (const auto& each : itemsAt(live, {"webhooks"})) {
    if (stringAt(each, {"name"}) == stringAt(webhook, {"name"})) {
      const auto bundle = pki::parseBundle(decodeBase64(stringAt(each, {"clientConfig", "caBundle"})).value_or(""));
      present = bundle ? bundle->certificates : present;
    }
  }
  auto lacking = roots;
  std::erase_if(lacking, [&present](const auto& root) { return std::ranges::count(present, root) > 0; });
  return pki::encodeBundle(lacking) + pki::encodeBundle(present);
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
    return fail("{} is not whole seconds from 1s to 30s", quote(text));
  }
  return static_cast<int>(*duration / 1s);
}

void redirect(Manifest& manifest, const tlsprobe::Endpoint& address, const std::string& service) {
  const auto callsOurs = [&service](const Json* webhook) {
    return !service.empty() && stringAt(*webhook, {"clientConfig", "service", "name"}) == service;
  };
  const auto webhooks = webhooksIn(manifest);
  const bool all = std::ranges::none_of(webhooks, callsOurs);
  for (auto* webhook : webhooks) {
    auto& client = (*webhook)["clientConfig"];
    if (at(client, {"service"}).is_object() && (all || callsOurs(webhook))) {
      client["url"] = fmt::format("https://{}{}", net::joinHostPort(address.host, address.port),
                                  stringAt(client, {"service", "path"}));
      client.erase("service");
    }
  }
}

void setTimeouts(Manifest& manifest, int seconds) {
  for (auto* webhook : webhooksIn(manifest)) {
    (*webhook)["timeoutSeconds"] = seconds;
  }
}

std::set<Callee> calleesOf(const Configuration& configuration, const secrets::Spec& spec) {
  std::set<Callee> callees;
  for (const auto& webhook : itemsAt(configuration.object, {"webhooks"})) {
    if (const auto callee = calleeOf(webhook); callee && spec.serves(callee->host)) {
      callees.insert(*callee);
    }
  }
  return callees;
}

bool callsAny(const Json& configuration, const std::set<Callee>& callees) {
  return std::ranges::any_of(itemsAt(configuration, {"webhooks"}), [&callees](const Json& webhook) {
    const auto callee = calleeOf(webhook);
    return callee && callees.contains(*callee);
  });
}

std::vector<std::string> warningsAbout(const Manifest& manifest, const secrets::Spec& spec) {
  std::vector<std::string> warnings;
  for (const auto& configuration : manifest.configurations) {
    for (const auto& webhook : itemsAt(configuration.object, {"webhooks"})) {
      const auto callee = calleeOf(webhook);
      if (callee && callee->service && !spec.serves(callee->host) && stringAt(webhook, {"failurePolicy"}) != "Ignore" &&
          stringAt(webhook, {"clientConfig", "caBundle"}).empty()) {
        warnings.push_back(fmt::format(
            "webhook {} of {} calls {}, which this certificate is not for, and will block its requests until "
            "something else gives it a caBundle: correct its service, or register it apart",
            quote(stringAt(webhook, {"name"})), configuration.name.text(), quote(callee->host)));
      }
    }
  }
  return warnings;
}

Result<> checkCallees(const Manifest& manifest, const secrets::Spec& spec) {
  for (const auto& configuration : manifest.configurations) {
    if (calleesOf(configuration, spec).empty()) {
      const auto callee = calleeOf(itemsAt(configuration.object, {"webhooks"}).front());
      auto names = spec.dnsNames;
      names.insert(names.end(), spec.ips.begin(), spec.ips.end());
      return fail("{} calls {}, but the certificate is for {}: correct the one or the other", configuration.name.text(),
                  quote(callee ? callee->host : ""), shorten(join(names), 400));
    }
  }
  return {};
}

Json registrationBody(const Configuration& configuration, const secrets::Spec& spec, const pki::Certificates& roots,
                      const Json& live) {
  auto body = configuration.object;
  for (auto& webhook : body["webhooks"]) {
    if (const auto callee = calleeOf(webhook); callee && spec.serves(callee->host)) {
      webhook["clientConfig"]["caBundle"] = encodeBase64(bundleFor(webhook, roots, live));
    } else if (const auto theirs = bundleFor(webhook, {}, live);
               !theirs.empty() && stringAt(webhook, {"clientConfig", "caBundle"}).empty()) {
      webhook["clientConfig"]["caBundle"] = encodeBase64(theirs);
    }
  }
  if (!live.is_null()) {
    body["metadata"]["resourceVersion"] = kube::resourceVersionOf(live);
  }
  return body;
}

} // namespace certkeeper::controllers
