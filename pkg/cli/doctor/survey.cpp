#include "cli/doctor/survey.hpp"

#include "async/concurrently.hpp"
#include "cli/doctor/evidence.hpp"
#include "cli/doctor/issuers.hpp"
#include "kube/listing.hpp"
#include "net/tls.hpp"
#include "net/url.hpp"

#include <algorithm>
#include <utility>

namespace certkeeper::doctor {
namespace {

constexpr std::size_t concurrentDestinations = 12;

} // namespace

class SurveyCollector {
public:
  SurveyCollector(async::Loop& loop, kube::Client& client, SurveyOptions options)
      : loop_(loop), client_(client), options_(std::move(options)) {
    survey_.filter = options_.filter;
  }

  Task<Result<Survey>> run() {
    const auto listed = co_await listHooks();
    if (!listed) {
      co_return listed.error();
    }
    std::vector<Destination> destinations;
    for (const auto& hook : survey_.hooks) {
      auto& backend = survey_.backends.try_emplace(hook.destination, Backend{.skipped = true}).first->second;
      if (survey_.filter.selects(hook) && std::exchange(backend.skipped, false)) {
        destinations.push_back(hook.destination);
      }
    }
    if (std::ranges::any_of(survey_.hooks, [](const Hook& hook) { return hook.bundle.empty(); })) {
      survey_.systemRoots = net::systemRoots();
    }
    const async::IndexedWork work = [&](std::size_t index) {
      const auto& destination = destinations[index];
      return destination.isService() ? visitService(destination) : visitUrl(destination);
    };
    co_await async::concurrently(loop_, destinations.size(), concurrentDestinations, work);
    co_await addIssuers(loop_, client_, toExplain_, survey_);
    survey_.time = loop_.now();
    co_return std::move(survey_);
  }

private:
  Task<Result<>> listHooks() {
    const auto resources = hookResources();
    kube::Selection selection;
    selection.skipKeys = {"schema"};
    std::set<targets::Name> listed;
    for (const auto& resource : resources) {
      const auto objects = co_await kube::listAll(client_, resource, selection);
      if (objects) {
        for (const auto& object : *objects) {
          listed.insert({targets::kindOf(resource), "", kube::nameOf(object)});
          std::ranges::move(hooksOf(resource, object), std::back_inserter(survey_.hooks));
        }
      } else if (objects.error().forbidden() && survey_.unreadableKinds.size() + 1 < resources.size()) {
        survey_.unreadableKinds[resource.kind] = objects.error().message;
      } else {
        co_return fail("cannot examine the cluster: {}", objects.error().message);
      }
    }
    co_return survey_.filter.check(survey_.hooks, listed, survey_.unreadableKinds);
  }

  Task<> visitUrl(Destination destination) {
    std::vector<tlsprobe::Endpoint> endpoints{{destination.host, destination.port}};
    auto& handshakes = survey_.backends[destination].handshakes;
    if (destination.host.empty()) {
      handshakes.push_back({.endpoint = endpoints.front(), .cause = "the URL cannot be read"});
    } else if (net::isLoopback(destination.host) && !options_.apiServerIsLocal) {
      handshakes.push_back({.endpoint = endpoints.front(), .cause = "that is the API server's own machine"});
    } else {
      handshakes = co_await tlsprobe::shakeHands(loop_, endpoints, destination.host, options_.handshakeTimeout);
      const auto evidence = evidenceOf(survey_.backends[destination]);
      if (!evidence.empty() && needsExplaining(destination, evidence)) {
        toExplain_.insert(destination);
      }
    }
  }

  Task<> visitService(Destination destination) {
    auto& backend = survey_.backends[destination];
    const auto caller = callerOf(destination);
    if (destination.text() == "default/kubernetes:443" && caller == tlsprobe::Caller::Webhook) {
      backend.route = Backend::Route::ApiServer;
      co_return;
    }
    // The API server does not check these names when it stores a hook.
    if (!kube::isDnsLabel(destination.ns) || !kube::isDnsLabel(destination.service)) {
      backend.route = Backend::Route::NoService;
      co_return;
    }
    const kube::ObjectRef ref(kube::resources::service, destination.ns, destination.service);
    const auto service = co_await client_.get(ref);
    if (!service) {
      backend.route = service.error().notFound() ? Backend::Route::NoService : Backend::Route::ServiceUnreadable;
      backend.readError = service.error().message;
      co_return;
    }
    const auto endpoints = co_await findRoute(*service, destination.port, backend);
    backend.handshakes =
        co_await tlsprobe::shakeHands(loop_, endpoints, destination.serverName(), options_.handshakeTimeout, caller);
    const auto evidence = evidenceOf(backend);
    if (backend.route != Backend::Route::NoPort && needsExplaining(destination, evidence)) {
      const auto presented = evidence.empty() ? pki::Certificates() : evidence.front().chain;
      backend.mounts = co_await findMounts(client_, *service, destination.serverName(), presented);
      // From a laptop no server answers, and the Secrets that stand in for them may well be valid.
      if (needsExplaining(destination, evidenceOf(backend))) {
        toExplain_.insert(destination);
      }
    }
  }

  [[nodiscard]] tlsprobe::Caller callerOf(const Destination& destination) const {
    const bool onlyApis = std::ranges::all_of(survey_.hooks, [&destination](const Hook& hook) {
      return hook.destination != destination || hook.impact == Impact::BreaksApi;
    });
    return onlyApis ? tlsprobe::Caller::AggregatedApi : tlsprobe::Caller::Webhook;
  }

  /// Sets the backend's route, and returns the addresses to probe.
  Task<std::vector<tlsprobe::Endpoint>> findRoute(Json service, std::uint16_t port, Backend& backend) {
    std::vector<tlsprobe::Endpoint> endpoints;
    backend.serviceFault = tlsprobe::whyApiServerCannotCall(service, port);
    if (const auto host = tlsprobe::externalNameOf(service); !host.empty()) {
      backend.route = Backend::Route::ExternalName;
      endpoints.push_back({host, port});
      co_return endpoints;
    }
    if (!tlsprobe::portName(service, port)) {
      backend.route = Backend::Route::NoPort;
      co_return endpoints;
    }
    const auto ready = co_await tlsprobe::listReadyEndpoints(client_, service, port);
    if (ready && !ready->empty()) {
      backend.route = Backend::Route::Endpoints;
      co_return *ready;
    }
    backend.route = ready ? Backend::Route::NoEndpoints : Backend::Route::EndpointsUnreadable;
    backend.readError = ready ? "" : ready.error().message;
    if (const auto address = stringAt(service, {"spec", "clusterIP"}); net::isIpAddress(address)) {
      endpoints.push_back({address, port});
    }
    co_return endpoints;
  }

  /// Secrets hold keys, so they are read only when there is something to explain.
  [[nodiscard]] bool needsExplaining(const Destination& destination, const std::vector<Evidence>& evidence) const {
    return std::ranges::any_of(survey_.hooks, [&](const Hook& hook) {
      if (hook.destination != destination || !survey_.filter.selects(hook)) {
        return false;
      }
      const auto roots = rootsOf(hook);
      return !allVerify(evidence, roots, destination, loop_.now()) ||
             !allVerify(evidence, roots, destination, loop_.now() + options_.expiryWarning);
    });
  }

  async::Loop& loop_;
  kube::Client& client_;
  SurveyOptions options_;
  Survey survey_;
  std::set<Destination> toExplain_;
};

Task<Result<Survey>> takeSurvey(async::Loop& loop, kube::Client& client, SurveyOptions options) {
  SurveyCollector collector(loop, client, std::move(options));
  co_return co_await collector.run();
}

} // namespace certkeeper::doctor
