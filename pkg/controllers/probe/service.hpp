#pragma once

#include "diagnosis/endpoints.hpp"

namespace certkeeper::controllers {

/// The port that a webhook's `service` names, or its default.
[[nodiscard]] std::uint16_t calledPort(const kube::Json& reference);
/// The ports at which a target of any kind calls this Service.
[[nodiscard]] std::vector<std::uint16_t> portsCalledBy(const kube::Json& target, const kube::ObjectRef& service);
[[nodiscard]] std::vector<std::uint16_t> tcpPortsOf(const kube::Json& service);

/// The ready endpoints behind a Service's port or, where there are none, the Service's own address.
Task<Result<std::vector<diagnosis::Endpoint>>> serversBehind(kube::Client& client, kube::Json service,
                                                             std::uint16_t port);

} // namespace certkeeper::controllers
