#pragma once

#include "api/certmanager/injection.hpp"
#include "cli/doctor/owner.hpp"
#include "encoding/json.hpp"
#include "kube/resource.hpp"
#include "targets/kinds.hpp"

#include <cstdint>
#include <string>
#include <vector>

namespace certkeeper::doctor {

using targets::Destination;

/// What a failed call does to the cluster.
enum class Impact { RefusesRequests, SkipsWebhook, NeverCalled, BreaksConversion, BreaksApi };

/// One thing that the API server calls: an admission webhook, a conversion webhook or an aggregated API.
struct Hook {
  /// Names the object as kubectl and `--inject` do, as in `crd/widgets.example.com`.
  [[nodiscard]] std::string object() const;

  std::string kind;
  std::string name;
  /// The webhook's name within its configuration. It is empty for other kinds.
  std::string webhook;
  Impact impact = Impact::RefusesRequests;
  Destination destination;
  std::string bundle;
  /// The JSON pointer to the bundle.
  std::string bundlePath;
  bool skipsVerification = false;
  std::optional<SecretOwner> bundleOwner;
  /// Why the API server has marked an APIService unavailable. It is empty otherwise.
  std::string unavailability;
  /// What it asks cert-manager's injector for.
  certmanager::CaSource caSource;
  /// The CAs of that source. They are looked for only if there is something to explain, and certkeeper keeps the
  /// source.
  std::optional<pki::Certificates> injected;
};

/// The kinds that hold hooks.
[[nodiscard]] std::vector<kube::Resource> hookResources();

/// Returns no hook for a CRD without a conversion webhook, or for an API that the API server serves itself.
[[nodiscard]] std::vector<Hook> hooksOf(const kube::Resource& resource, const Json& object);

} // namespace certkeeper::doctor
