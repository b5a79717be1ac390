#include "tlsprobe/service.hpp"

#include "kube/denial.hpp"

namespace certkeeper::tlsprobe {

std::vector<std::uint16_t> portsCalledBy(const std::vector<targets::ClientConfig>& configs,
                                         const kube::ObjectRef& service) {
  std::vector<std::uint16_t> ports;
  for (const auto& config : configs) {
    if (config.destination.service == service.name && config.destination.ns == service.ns) {
      ports.push_back(config.destination.port);
    }
  }
  return ports;
}

std::vector<std::uint16_t> tcpPortsOf(const Json& service) {
  std::vector<std::uint16_t> ports;
  for (const auto& entry : itemsAt(service, {"spec", "ports"})) {
    if (const auto protocol = stringAt(entry, {"protocol"}); protocol.empty() || protocol == "TCP") {
      ports.push_back(static_cast<std::uint16_t>(integerAt(entry, {"port"}).value_or(0)));
    }
  }
  return ports;
}

std::uint16_t defaultPortOf(const Json& service) {
  const auto ports = tcpPortsOf(service);
  return ports.empty() || std::ranges::count(ports, 443) > 0 ? 443 : ports.front();
}

std::string externalNameOf(const Json& service) {
  return stringAt(service, {"spec", "type"}) == "ExternalName" ? stringAt(service, {"spec", "externalName"}) : "";
}

std::optional<ServiceFault> whyApiServerCannotCall(const Json& service, std::uint16_t port) {
  using enum ServiceFault::Kind;
  const auto name = fmt::format("the Service {}/{}", kube::namespaceOf(service), kube::nameOf(service));
  if (!externalNameOf(service).empty()) {
    return ServiceFault{
        ExternalName,
        name + " is of type ExternalName, which an API server with --enable-aggregator-routing cannot call",
        "use a Service with a ClusterIP, or give a webhook a url"};
  }
  if (!portName(service, port)) {
    return ServiceFault{NoPort, fmt::format("{} has no TCP port {}", name, port), "add it, or correct the webhook"};
  }
  if (stringAt(service, {"spec", "clusterIP"}) == "None") {
    return ServiceFault{Headless,
                        name + " is headless, which only an API server with --enable-aggregator-routing can call",
                        "create it again without clusterIP: None"};
  }
  return std::nullopt;
}

Task<Result<std::vector<Endpoint>>> serversBehind(kube::Client& client, Json service, std::uint16_t port) {
  const auto name = kube::ObjectRef(kube::resources::service, kube::namespaceOf(service), kube::nameOf(service)).text();
  auto address = externalNameOf(service);
  std::vector<Endpoint> servers;
  if (address.empty()) {
    if (!portName(service, port)) {
      co_return fail("{} has no TCP port {}: add it, or correct the webhook", name, port);
    }
    const auto ready = co_await listReadyEndpoints(client, service, port);
    if (!ready) {
      co_return fail("the endpoints of {} {}", name, kube::explainUnreadable(ready.error()));
    }
    servers = *ready;
    address = stringAt(service, {"spec", "clusterIP"});
  }
  if (servers.empty() && !address.empty() && address != "None") {
    servers.push_back({address, port});
  }
  co_return servers;
}

} // namespace certkeeper::tlsprobe
