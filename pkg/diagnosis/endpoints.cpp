#include "diagnosis/endpoints.hpp"

#include "diagnosis/listing.hpp"
#include "net/url.hpp"

#include <set>

namespace certkeeper::diagnosis {
namespace {

/// A named target port has its own number in each slice.
std::optional<std::int64_t> targetPort(const kube::Json& slice, std::string_view name) {
  for (const auto& port : kube::itemsAt(slice, {"ports"})) {
    if (kube::stringAt(port, {"name"}) == name) {
      return kube::integerAt(port, {"port"});
    }
  }
  return std::nullopt;
}

/// The API says to take an unknown state as ready.
bool isReady(const kube::Json& endpoint) {
  const auto& ready = kube::at(endpoint, {"conditions", "ready"});
  return ready.is_null() || kube::boolAt(ready);
}

std::string podBehind(const kube::Json& endpoint) {
  return kube::stringAt(endpoint, {"targetRef", "kind"}) == "Pod" ? kube::stringAt(endpoint, {"targetRef", "name"})
                                                                  : "";
}

} // namespace

std::string Endpoint::text() const {
  const auto address = net::joinHostPort(host, port);
  return pod.empty() ? address : fmt::format("pod {} ({})", pod, address);
}

std::optional<std::string> portName(const kube::Json& service, std::uint16_t port) {
  for (const auto& entry : kube::itemsAt(service, {"spec", "ports"})) {
    const auto protocol = kube::stringAt(entry, {"protocol"});
    if (kube::integerAt(entry, {"port"}) == port && (protocol.empty() || protocol == "TCP")) {
      return kube::stringAt(entry, {"name"});
    }
  }
  return std::nullopt;
}

std::vector<Endpoint> readyEndpoints(const kube::Json& service, std::uint16_t port,
                                     const std::vector<kube::Json>& slices) {
  const auto name = portName(service, port);
  const auto families = kube::stringsAt(service, {"spec", "ipFamilies"});
  std::set<Endpoint> found;
  for (const auto& slice : slices) {
    const auto target = name ? targetPort(slice, *name) : std::nullopt;
    if (!target || (!families.empty() && kube::stringAt(slice, {"addressType"}) != families.front())) {
      continue;
    }
    for (const auto& endpoint : kube::itemsAt(slice, {"endpoints"})) {
      if (const auto addresses = kube::stringsAt(endpoint, {"addresses"}); !addresses.empty() && isReady(endpoint)) {
        found.insert({addresses.front(), static_cast<std::uint16_t>(*target), podBehind(endpoint)});
      }
    }
  }
  return {found.begin(), found.end()};
}

Task<kube::Reply<std::vector<Endpoint>>> listReadyEndpoints(kube::Client& client, kube::Json service,
                                                            std::uint16_t port) {
  kube::Selection selection;
  selection.ns = kube::namespaceOf(service);
  selection.labelSelector = "kubernetes.io/service-name=" + kube::nameOf(service);
  const auto slices = co_await listAll(client, kube::resources::endpointSlice, selection);
  if (!slices) {
    co_return slices.error();
  }
  co_return readyEndpoints(service, port, *slices);
}

} // namespace certkeeper::diagnosis
