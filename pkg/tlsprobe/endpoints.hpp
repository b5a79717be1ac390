#pragma once

#include "kube/client.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace certkeeper::tlsprobe {

struct Endpoint {
  /// For messages: `pod hook-0 (10.0.0.7:9443)`, or the address alone.
  [[nodiscard]] std::string text() const;
  auto operator<=>(const Endpoint&) const = default;

  std::string host;
  std::uint16_t port = 0;
  /// Empty if no Pod is known to be behind the address.
  std::string pod;
};

/// The name of a Service's TCP port, which is empty if it has none. Nothing if there is no such port.
[[nodiscard]] std::optional<std::string> portName(const Json& service, std::uint16_t port);

/// The ready endpoints behind that port, once each and sorted. Of a dual-stack Service, those of its first family.
[[nodiscard]] std::vector<Endpoint> readyEndpoints(const Json& service, std::uint16_t port,
                                                   const std::vector<Json>& slices);

/// Lists the EndpointSlices in the Service's namespace, and returns `readyEndpoints` of them.
Task<kube::Reply<std::vector<Endpoint>>> listReadyEndpoints(kube::Client& client, Json service, std::uint16_t port);

} // namespace certkeeper::tlsprobe
