#include "delivery/restart.hpp"

#include "base/log.hpp"

namespace certkeeper::delivery {
namespace {

/// Conflicts are common, since a workload's status changes all through a rollout.
constexpr int maxRestartTries = 5;

Json restartPatch(const Json& workload, const std::string& fingerprint) {
  Json patch;
  patch["metadata"]["resourceVersion"] = kube::resourceVersionOf(workload);
  patch["spec"]["template"]["metadata"]["annotations"][std::string(leafAnnotation)] = fingerprint;
  return patch;
}

void warnIfItWillNotRoll(const kube::ObjectRef& ref, const Json& workload) {
  const bool paused = at(workload, {"spec", "paused"}) == true;
  if (paused || stringAt(workload, {"spec", "updateStrategy", "type"}) == "OnDelete") {
    log::warning(
        fmt::format("{} does not replace its Pods by itself, so its servers keep their old leaf: {}", ref.text(),
                    paused ? "resume its rollout" : "delete its Pods, because its update strategy is OnDelete"));
  }
}

Error restartFailure(const kube::ObjectRef& workload, const kube::ApiError& error) {
  return fail("cannot restart {}: {}{}", workload.text(), error.message,
              error.forbidden() ? "; `certkeeper rbac` prints the roles that --restart needs" : "");
}

} // namespace

Task<Result<Rollout>> restartWorkload(kube::Client& client, kube::ObjectRef workload, std::string fingerprint,
                                      LiveFingerprint liveFingerprint) {
  const kube::WriteOptions options;
  for (int attempt = 1;; ++attempt) {
    const auto object = co_await client.get(workload, options);
    if (!object) {
      co_return restartFailure(workload, object.error());
    }
    if (stringAt(*object, {"spec", "template", "metadata", "annotations", leafAnnotation}) == fingerprint) {
      co_return Rollout::AlreadyStarted;
    }
    const auto stored = co_await liveFingerprint();
    if (!stored) {
      co_return fail("cannot restart {}: {}", workload.text(), stored.error().message);
    }
    if (*stored != fingerprint) {
      co_return Rollout::Superseded;
    }
    const auto patch = restartPatch(*object, fingerprint);
    const auto patched = co_await client.patch(workload, kube::PatchType::Merge, patch, options);
    if (patched) {
      warnIfItWillNotRoll(workload, *patched);
      co_return Rollout::Started;
    }
    if (!patched.error().conflict() || attempt == maxRestartTries) {
      co_return restartFailure(workload, patched.error());
    }
  }
}

} // namespace certkeeper::delivery
