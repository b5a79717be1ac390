#pragma once

#include "targets/client_config.hpp"
#include "tlsprobe/endpoints.hpp"

namespace certkeeper::tlsprobe {

/// The ports at which a target calls this Service.
[[nodiscard]] std::vector<std::uint16_t> portsCalledBy(const std::vector<targets::ClientConfig>& configs,
                                                       const kube::ObjectRef& service);
[[nodiscard]] std::vector<std::uint16_t> tcpPortsOf(const Json& service);
/// The port to try if no target names one: 443, unless the Service has only others.
[[nodiscard]] std::uint16_t defaultPortOf(const Json& service);

/// The ready endpoints behind a Service's port or, where there are none, the Service's own address.
Task<Result<std::vector<Endpoint>>> serversBehind(kube::Client& client, Json service, std::uint16_t port);

} // namespace certkeeper::tlsprobe
