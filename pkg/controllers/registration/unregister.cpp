#include "controllers/registration/unregister.hpp"

#include "base/log.hpp"
#include "tlsprobe/service.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <unistd.h>

namespace certkeeper::controllers {
namespace {

/// Other replicas have this long to remove the annotation. A slower one registers the configuration again.
constexpr Duration markRemovalTime = 1500ms;
constexpr int deleteAttempts = 3;

std::string ownPodName() {
  if (const char* name = std::getenv("POD_NAME"); name != nullptr && *name != '\0') {
    return name;
  }
  std::array<char, 256> host{};
  return gethostname(host.data(), host.size() - 1) == 0 ? host.data() : "";
}

/// Returns the name of a ready Pod other than ours, or an empty string.
Task<Result<std::string>> otherReadyPod(kube::Client& client, Destinations destinations) {
  for (const auto& destination : destinations) {
    if (!destination.isService()) {
      continue;
    }
    const kube::ObjectRef ref(kube::resources::service, destination.ns, destination.service);
    const auto service = co_await client.get(ref);
    if (!service && service.error().notFound()) {
      continue;
    }
    if (!service) {
      co_return Error{service.error().message};
    }
    const auto ready = co_await tlsprobe::listReadyEndpoints(client, *service, destination.port);
    if (!ready) {
      co_return Error{ready.error().message};
    }
    for (const auto& endpoint : *ready) {
      if (!endpoint.pod.empty() && endpoint.pod != ownPodName()) {
        co_return endpoint.pod;
      }
    }
  }
  co_return std::string();
}

/// Returns false if another replica has removed the annotation.
Task<kube::Reply<bool>> deleteIfStillMarked(kube::Client& client, kube::ObjectRef configuration) {
  for (int attempt = 1;; ++attempt) {
    const auto live = co_await client.get(configuration);
    if (!live) {
      co_return live.error();
    }
    if (at(*live, {"metadata", "annotations", leavingAnnotation}).is_null()) {
      co_return false;
    }
    kube::RemoveOptions options;
    options.uid = kube::uidOf(*live);
    options.resourceVersion = kube::resourceVersionOf(*live);
    const auto removed = co_await client.remove(configuration, options);
    if (removed) {
      co_return true;
    }
    if (!removed.error().conflict() || attempt == deleteAttempts) {
      co_return removed.error();
    }
  }
}

/// Returns why the configuration stays, or an empty string if it is gone.
Task<Result<std::string>> tryUnregister(async::Loop& loop, kube::Client& client, kube::ObjectRef configuration,
                                        Destinations destinations) {
  const auto goneOrFailed = [](const kube::ApiError& error) {
    return error.notFound() ? Result<std::string>("") : Result<std::string>(Error{error.message});
  };
  const auto live = co_await client.get(configuration);
  if (!live) {
    co_return goneOrFailed(live.error());
  }
  if (std::ranges::none_of(targets::readClientConfigs(configuration.resource, *live),
                           [&destinations](const auto& config) { return destinations.contains(config.destination); })) {
    co_return std::string("it now calls a different server");
  }
  const auto marked = co_await markLeaving(client, configuration, true);
  if (!marked) {
    co_return goneOrFailed(marked.error());
  }
  // The wait also lets Pods that stop together with ours leave the Service.
  co_await loop.sleep(markRemovalTime);
  const auto pod = co_await otherReadyPod(client, destinations);
  if (!pod || !pod->empty()) {
    co_return pod ? Result<std::string>(fmt::format("pod {} still serves it", *pod)) : pod;
  }
  const auto deleted = co_await deleteIfStillMarked(client, configuration);
  if (!deleted) {
    co_return goneOrFailed(deleted.error());
  }
  co_return std::string(*deleted ? "" : "another replica is running");
}

} // namespace

Task<kube::Reply<Json>> markLeaving(kube::Client& client, kube::ObjectRef configuration, bool leaving) {
  Json patch;
  patch["metadata"]["annotations"][leavingAnnotation] = leaving ? Json("true") : Json();
  return client.patch(std::move(configuration), kube::PatchType::Merge, std::move(patch));
}

Task<> unregister(async::Loop& loop, kube::Client& client, kube::ObjectRef configuration, Destinations destinations) {
  const auto whyItStays = co_await tryUnregister(loop, client, configuration, destinations);
  const auto name = configuration.text();
  if (!whyItStays) {
    log::error(fmt::format("cannot unregister {0}: {1}; if nothing serves it, run `kubectl delete {0}`", name,
                           whyItStays.error().message));
  } else if (whyItStays->empty()) {
    log::info(fmt::format("unregistered {}", name));
  } else {
    log::info(fmt::format("{} stays registered, since {}", name, *whyItStays));
  }
}

} // namespace certkeeper::controllers
