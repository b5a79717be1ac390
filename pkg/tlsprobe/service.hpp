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

/// Something about a Service that keeps an API server from calling it.
struct ServiceFault {
  enum class Kind {
    NoPort,       ///< Every API server fails.
    Headless,     ///< An API server fails unless it runs with --enable-aggregator-routing.
    ExternalName, ///< An API server fails if it runs with --enable-aggregator-routing.
  };

  Kind kind = Kind::NoPort;
  /// Names the Service and the cause.
  std::string message;
  /// What to change, as an instruction that can follow the message.
  std::string remedy;
};

/// A client cannot ask an API server how it routes, so only `NoPort` proves that calls fail.
[[nodiscard]] std::optional<ServiceFault> whyApiServerCannotCall(const Json& service, std::uint16_t port);

/// The host that an ExternalName Service stands for. Empty for another type, even if the field was left behind.
[[nodiscard]] std::string externalNameOf(const Json& service);

/// The ready endpoints behind a Service's port or, where there are none, the Service's own address.
Task<Result<std::vector<Endpoint>>> serversBehind(kube::Client& client, Json service, std::uint16_t port);

} // namespace certkeeper::tlsprobe
