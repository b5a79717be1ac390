#pragma once

#include "async/loop.hpp"
#include "cli/doctor/hook.hpp"
#include "cli/doctor/mounts.hpp"
#include "kube/client.hpp"
#include "tlsprobe/handshake.hpp"
#include "tlsprobe/service.hpp"

#include <map>
#include <string>
#include <vector>

namespace certkeeper::doctor {

/// What was seen at a destination.
struct Backend {
  enum class Route {
    Url,
    ApiServer, ///< The API server calls itself, with a certificate that only it knows.
    ExternalName,
    Endpoints,           ///< We shook hands with each ready endpoint.
    NoEndpoints,         ///< None is ready, so we tried the ClusterIP, if there is one.
    EndpointsUnreadable, ///< We may not list them, so we tried the ClusterIP, if there is one.
    NoPort,
    NoService,
    ServiceUnreadable, ///< We may not read the Service.
  };

  Route route = Route::Url;
  /// The API server's refusal, for `EndpointsUnreadable` and `ServiceUnreadable`.
  std::string readError;
  std::vector<tlsprobe::Handshake> handshakes;
  std::optional<tlsprobe::ServiceFault> serviceFault;
  /// Looked for only if a server gives no answer, does not verify or expires soon.
  Mounts mounts;
};

/// All that `judge` needs to know of a cluster.
struct Survey {
  std::vector<Hook> hooks;
  std::map<Destination, Backend> backends;
  /// The kinds that we may not list, with the API server's refusal.
  std::map<std::string, std::string> unreadableKinds;
  /// This machine's, in place of the API server's. Read only if a bundle is empty.
  pki::Certificates systemRoots;
  /// When it was finished.
  WallTime time;
};

struct SurveyOptions {
  Duration handshakeTimeout{};
  /// Otherwise a loopback URL means another machine than this one.
  bool apiServerIsLocal = false;
  Duration expiryWarning{};
};

/// Only reads. Fails if the cluster cannot be reached, or if we may list none of the kinds.
Task<Result<Survey>> takeSurvey(async::Loop& loop, kube::Client& client, SurveyOptions options);

} // namespace certkeeper::doctor
