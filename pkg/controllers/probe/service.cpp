#include "controllers/probe/service.hpp"

#include "controllers/certificate/refusal.hpp"

namespace certkeeper::controllers {

std::uint16_t calledPort(const kube::Json& reference) {
  return static_cast<std::uint16_t>(kube::integerAt(reference, {"port"}).value_or(443));
}

std::vector<std::uint16_t> portsCalledBy(const kube::Json& target, const kube::ObjectRef& service) {
  std::vector<std::uint16_t> ports;
  const auto consider = [&](const kube::Json& reference) {
    if (kube::stringAt(reference, {"name"}) == service.name && kube::stringAt(reference, {"namespace"}) == service.ns) {
      ports.push_back(calledPort(reference));
    }
  };
  for (const auto& webhook : kube::itemsAt(target, {"webhooks"})) {
    consider(kube::at(webhook, {"clientConfig", "service"}));
  }
  consider(kube::at(target, {"spec", "conversion", "webhook", "clientConfig", "service"}));
  consider(kube::at(target, {"spec", "service"}));
  return ports;
}

std::vector<std::uint16_t> tcpPortsOf(const kube::Json& service) {
  std::vector<std::uint16_t> ports;
  for (const auto& entry : kube::itemsAt(service, {"spec", "ports"})) {
    if (const auto protocol = kube::stringAt(entry, {"protocol"}); protocol.empty() || protocol == "TCP") {
      ports.push_back(calledPort(entry));
    }
  }
  return ports;
}

Task<Result<std::vector<diagnosis::Endpoint>>> serversBehind(kube::Client& client, kube::Json service,
                                                             std::uint16_t port) {
  const auto name = kube::ObjectRef(kube::resources::service, kube::namespaceOf(service), kube::nameOf(service)).text();
  auto address = kube::stringAt(service, {"spec", "externalName"});
  std::vector<diagnosis::Endpoint> servers;
  if (address.empty()) {
    if (!diagnosis::portName(service, port)) {
      co_return fail("{} has no TCP port {}: add it, or correct the webhook", name, port);
    }
    const auto ready = co_await diagnosis::listReadyEndpoints(client, service, port);
    if (!ready) {
      co_return fail("the endpoints of {} {}", name, explainUnreadable(ready.error()));
    }
    servers = *ready;
    address = kube::stringAt(service, {"spec", "clusterIP"});
  }
  if (servers.empty() && !address.empty() && address != "None") {
    servers.push_back({address, port});
  }
  co_return servers;
}

} // namespace certkeeper::controllers
