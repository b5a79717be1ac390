#pragma once

#include "async/loop.hpp"
#include "cli/doctor/filter.hpp"
#include "cli/doctor/hook.hpp"
#include "cli/doctor/mounts.hpp"
#include "cli/status/shared_ca.hpp"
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
    Endpoints,           ///< We probed each ready endpoint.
    NoEndpoints,         ///< None is ready, so we tried the ClusterIP, if there is one.
    EndpointsUnreadable, ///< We may not list them, so we tried the ClusterIP, if there is one.
    NoPort,
    NoService,
    ServiceUnreadable, ///< We may not read the Service.
  };

  Route route = Route::Url;
  /// The API server's error, if the Service or its endpoints could not be read.
  std::string readError;
  std::vector<tlsprobe::Handshake> handshakes;
  std::optional<tlsprobe::ServiceFault> serviceFault;
  /// Looked for only if a server gives no answer, does not verify or expires soon.
  Mounts mounts;
  /// The same. It is null unless several certificates of certkeeper's share the server's CA.
  std::shared_ptr<const status::SharedCa> sharedCa;
  /// The filter selects no hook that calls it, so nothing above was looked at.
  bool skipped = false;
};

/// All that `judge` needs to know of a cluster.
struct Survey {
  /// Those that the filter leaves out are here too, since a repair must not break them.
  std::vector<Hook> hooks;
  std::map<Destination, Backend> backends;
  /// The kinds that we may not list, with the API server's refusal.
  std::map<std::string, std::string> unreadableKinds;
  /// This machine's roots stand in for the API server's. They are read only if some bundle is empty.
  pki::Certificates systemRoots;
  /// Certificates are verified as of this time, the end of the survey.
  WallTime time;
  Filter filter;
};

struct SurveyOptions {
  Duration handshakeTimeout{};
  /// A loopback URL points to the API server's machine, so it is probed only if that is this one.
  bool apiServerIsLocal = false;
  Duration expiryWarning{};
  Filter filter;
};

/// Only reads. Fails if the cluster cannot be reached, if we may list none of the kinds, or if the filter selects
/// nothing.
Task<Result<Survey>> takeSurvey(async::Loop& loop, kube::Client& client, SurveyOptions options);

} // namespace certkeeper::doctor
