#include "tlsprobe/endpoints.hpp"

#include "kube/listing.hpp"
#include "net/url.hpp"

#include <set>

namespace certkeeper::tlsprobe {
namespace {

/// A named target port has its own number in each slice.
std::optional<std::int64_t> targetPort(const Json& slice, std::string_view name) {
  for (const auto& port : itemsAt(slice, {"ports"})) {
    if (stringAt(port, {"name"}) == name) {
      return integerAt(port, {"port"});
    }
  }
  return std::nullopt;
}

/// The EndpointSlice API says to treat an unknown state as ready.
bool isReady(const Json& endpoint) {
  const auto& ready = at(endpoint, {"conditions", "ready"});
  return ready.is_null() || boolAt(ready);
}

std::string podBehind(const Json& endpoint) {
  return stringAt(endpoint, {"targetRef", "kind"}) == "Pod" ? stringAt(endpoint, {"targetRef", "name"}) : "";
}

} // namespace

std::string Endpoint::text() const {
  const auto address = net::joinHostPort(host, port);
  return pod.empty() ? address : fmt::format("pod {} ({})", pod, address);
}

std::optional<std::string> portName(const Json& service, std::uint16_t port) {
  for (const auto& entry : itemsAt(service, {"spec", "ports"})) {
    const auto protocol = stringAt(entry, {"protocol"});
    if (integerAt(entry, {"port"}) == port && (protocol.empty() || protocol == "TCP")) {
      return stringAt(entry, {"name"});
    }
  }
  return std::nullopt;
}

std::vector<Endpoint> readyEndpoints(const Json& service, std::uint16_t port, const std::vector<Json>& slices) {
  const auto name = portName(service, port);
  const auto families = stringsAt(service, {"spec", "ipFamilies"});
  std::set<Endpoint> found;
  for (const auto& slice : slices) {
    const auto target = name ? targetPort(slice, *name) : std::nullopt;
    if (!target || (!families.empty() && stringAt(slice, {"addressType"}) != families.front())) {
      continue;
    }
    for (const auto& endpoint : itemsAt(slice, {"endpoints"})) {
      if (const auto addresses = stringsAt(endpoint, {"addresses"}); !addresses.empty() && isReady(endpoint)) {
        found.insert({addresses.front(), static_cast<std::uint16_t>(*target), podBehind(endpoint)});
      }
    }
  }
  return {found.begin(), found.end()};
}

Task<kube::Reply<std::vector<Endpoint>>> listReadyEndpoints(kube::Client& client, Json service, std::uint16_t port) {
  kube::Selection selection;
  selection.ns = kube::namespaceOf(service);
  selection.labelSelector = "kubernetes.io/service-name=" + kube::nameOf(service);
  const auto slices = co_await listAll(client, kube::resources::endpointSlice, selection);
  if (!slices) {
    co_return slices.error();
  }
  co_return readyEndpoints(service, port, *slices);
}

} // namespace certkeeper::tlsprobe
