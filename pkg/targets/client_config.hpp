#pragma once

#include "encoding/json.hpp"

#include <cstdint>
#include <string>

namespace certkeeper::targets {

/// Where the API server sends a call: to a Service, or to the host of a URL.
struct Destination {
  [[nodiscard]] bool isService() const { return !service.empty(); }
  /// The name that the server's certificate must have.
  [[nodiscard]] std::string serverName() const;
  /// `shop/hook:443`, or `hook.example.com:443`.
  [[nodiscard]] std::string text() const;

  auto operator<=>(const Destination&) const = default;

  std::string ns;
  std::string service;
  std::string host;
  std::uint16_t port = 443;
};

/// One CA bundle in a target, and the server that it verifies. A webhook configuration has one for each webhook.
struct ClientConfig {
  /// The webhook's name. It is empty in other kinds.
  std::string webhook;
  /// It is empty in a ConfigMap, whose readers may call any server.
  Destination destination;
  /// Decoded from base64.
  std::string bundle;
  /// The JSON pointer to `caBundle`.
  std::string bundlePath;
  /// An APIService's `insecureSkipTLSVerify`.
  bool skipsVerification = false;

  bool operator==(const ClientConfig&) const = default;
};

/// Reads a webhook's `clientConfig`, or an APIService's `spec`, which has the same fields. `path` is its JSON pointer.
[[nodiscard]] ClientConfig readClientConfig(const Json& config, const std::string& path = {});

} // namespace certkeeper::targets
