#include "cli/status/servers.hpp"

#include "pki/verify.hpp"
#include "tlsprobe/handshake.hpp"
#include "tlsprobe/service.hpp"

namespace certkeeper::status {
namespace {

/// It is short, because Pods usually cannot be reached from outside the cluster.
constexpr Duration handshakeTimeout = 3s;

std::set<targets::Destination> destinationsOf(const Inspection& inspection) {
  const auto& spec = inspection.config.spec;
  std::set<targets::Destination> destinations;
  for (const auto& [name, target] : inspection.view.targets) {
    if (!target.value || !name.kind->callsServer) {
      continue;
    }
    for (const auto& config : target.value->configs) {
      if (spec.serves(config.destination.serverName())) {
        destinations.insert(config.destination);
      }
    }
  }
  if (destinations.empty() && !spec.service.empty()) {
    destinations.insert({.ns = spec.ns, .service = spec.service, .port = 0});
  }
  return destinations;
}

/// Port 0 stands for the Service's default port.
Task<Result<std::vector<tlsprobe::Endpoint>>> findServers(kube::Client& client, targets::Destination destination) {
  if (!destination.isService()) {
    co_return std::vector<tlsprobe::Endpoint>{{destination.host, destination.port}};
  }
  const kube::ObjectRef ref(kube::resources::service, destination.ns, destination.service);
  const auto service = co_await client.get(ref);
  if (!service) {
    co_return fail("cannot read {}: {}", ref.text(), service.error().message);
  }
  const auto port = destination.port == 0 ? tlsprobe::defaultPortOf(*service) : destination.port;
  auto servers = co_await tlsprobe::serversBehind(client, *service, port);
  if (servers && servers->empty()) {
    co_return fail("{} has no ready endpoint", ref.text());
  }
  co_return servers;
}

} // namespace

Task<ServerCheck> checkServers(async::Loop& loop, kube::Client& client, const Inspection& inspection) {
  pki::Certificates roots;
  for (const auto& id : inspection.plan.bundle) {
    roots.push_back(inspection.observation.roots.at(id));
  }
  const auto destinations = destinationsOf(inspection);
  ServerCheck check;
  if (!inspection.config.spec.isForServers()) {
    check.unchecked.emplace_back("this is a client certificate, so there is no server to connect to");
    co_return check;
  }
  if (destinations.empty()) {
    check.unchecked.emplace_back("no target or Service gives the servers' addresses");
  }
  for (const auto& destination : destinations) {
    const auto servers = co_await findServers(client, destination);
    if (!servers) {
      check.unchecked.push_back(servers.error().message);
      continue;
    }
    const auto host = destination.serverName();
    const auto handshakes = co_await tlsprobe::shakeHands(loop, *servers, host, handshakeTimeout);
    for (const auto& handshake : handshakes) {
      const auto server = handshake.endpoint.text();
      if (handshake.chain.empty()) {
        check.unchecked.push_back(fmt::format("{}: {}", server, handshake.cause));
      } else if (!handshake.chain.front().covers(host)) {
        // Outside the cluster, a Pod's address may belong to an unrelated machine.
        check.unchecked.push_back(fmt::format("{} answers with a certificate that is not for {}", server, host));
      } else if (const auto verified = pki::verifyServer(handshake.chain, roots, host, loop.now()); !verified) {
        check.refused.push_back(fmt::format("{} ({})", server, verified.error().message));
      }
    }
  }
  co_return check;
}

} // namespace certkeeper::status
