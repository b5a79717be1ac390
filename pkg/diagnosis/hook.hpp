#pragma once

#include "kube/json.hpp"
#include "kube/resource.hpp"

#include <cstdint>
#include <string>
#include <vector>

namespace certkeeper::diagnosis {

/// Where the API server sends a call: to a Service, or to the host of a URL.
struct Destination {
  [[nodiscard]] bool isService() const { return !service.empty(); }
  /// The name that the certificate must have.
  [[nodiscard]] std::string serverName() const;
  /// `shop/hook:443`, or `hook.example.com:443`.
  [[nodiscard]] std::string text() const;
  auto operator<=>(const Destination&) const = default;

  std::string ns;
  std::string service;
  std::string host;
  std::uint16_t port = 443;
};

/// What a failed call does to the cluster.
enum class Impact { RefusesRequests, SkipsWebhook, NeverCalled, BreaksConversion, BreaksApi };

/// One thing that the API server calls: an admission webhook, a conversion webhook or an aggregated API.
struct Hook {
  /// As kubectl and `--inject` take it: `crd/widgets.example.com`.
  [[nodiscard]] std::string object() const;

  std::string kind;
  std::string name;
  /// The entry of a webhook configuration. Empty for other kinds.
  std::string webhook;
  Impact impact = Impact::RefusesRequests;
  Destination destination;
  std::string bundle;
  /// The JSON pointer to the bundle.
  std::string bundlePath;
  bool skipsVerification = false;
  /// Why the API server holds an APIService to be unavailable. Empty if it does not.
  std::string unavailability;
};

/// The four kinds that hold hooks.
[[nodiscard]] std::vector<kube::Resource> hookResources();

/// None for a CRD without a conversion webhook, or for an API that the API server serves itself.
[[nodiscard]] std::vector<Hook> hooksOf(const kube::Resource& resource, const kube::Json& object);

} // namespace certkeeper::diagnosis
