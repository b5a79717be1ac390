#include "serving_flags.hpp"

#include "base/text.hpp"
#include "controllers/probe/prober.hpp"
#include "encoding/yaml.hpp"
#include "net/url.hpp"

namespace certkeeper::cmd {
namespace {

template <class T>
Result<T> parseFile(const std::string& path, const std::string& ns,
                    Result<T> (*parse)(std::string_view, const std::string&)) {
  const auto text = readFile(path);
  if (!text) {
    return text.error();
  }
  auto parsed = parse(*text, ns);
  if (!parsed) {
    return fail("{}: {}", quote(path), parsed.error().message);
  }
  return parsed;
}

} // namespace

FlagGroup ServingFlags::probes() {
  return {
      "Probes",
      {{"probe", &probe, "", "Connect to each server over TLS, and report those that serve an old leaf"},
       {"probe-interval", &probeInterval, "TIME", "The time between probes; shorter during a rotation (default 60s)"},
       {"probe-request", &probeRequest, "FILE",
        "Create this object as a dry run, to check that the API server can call the webhook"}}};
}

FlagGroup ServingFlags::registration() {
  return {
      "Registration",
      {{"register", &manifest, "FILE", "Apply these webhook configurations once the server answers"},
       {"unregister-on-exit", &unregisterOnExit, "", "Delete those configurations when the last replica stops"},
       {"server-address", &serverAddress, "HOST:PORT", "The webhook's address, if it does not run behind its Service"},
       {"webhook-timeout", &webhookTimeout, "TIME", "The timeoutSeconds of the registered webhooks, from 1s to 30s"}}};
}

ServingOptions ServingFlags::resolve(FlagChecker& check, const std::string& ns, api::Settings& settings) const {
  ServingOptions options{.probeInterval =
                             check.duration("probe-interval", probeInterval, controllers::defaultProbeInterval),
                         .unregisterOnExit = unregisterOnExit};
  settings.probe = probe;
  if (!probeRequest.empty()) {
    options.probeRequest = check.take("probe-request", parseFile(probeRequest, ns, controllers::parseProbeRequest));
  }
  if (!manifest.empty()) {
    options.manifest = check.take("register", parseFile(manifest, ns, controllers::parseManifest));
  } else if (unregisterOnExit || !webhookTimeout.empty()) {
    check.require(fail("--{}: requires --register", unregisterOnExit ? "unregister-on-exit" : "webhook-timeout"));
  }
  if (!serverAddress.empty()) {
    const auto& address =
        options.serverAddress.emplace(check.take("server-address", controllers::parseServerAddress(serverAddress)));
    (net::isIpAddress(address.host) ? settings.ips : settings.dnsNames).push_back(address.host);
    controllers::redirect(options.manifest, address, lowerCase(trim(settings.service)));
  }
  if (!webhookTimeout.empty()) {
    controllers::setTimeouts(options.manifest,
                             check.take("webhook-timeout", controllers::parseWebhookTimeout(webhookTimeout)));
  }
  for (const auto& configuration : options.manifest.configurations) {
    settings.inject.push_back(configuration.name.text());
  }
  return options;
}

Result<> validate(const ServingOptions& options, const secrets::Spec& spec) {
  if (spec.probe && spec.service.empty() && !options.serverAddress) {
    return fail("--probe: requires --service or --server-address, to find the servers");
  }
  if (const auto checked = controllers::checkDestinations(options.manifest, spec); !checked) {
    return fail("--register: {}", checked.error().message);
  }
  return {};
}

} // namespace certkeeper::cmd
