#include "controllers/mounts/mount_refresher.hpp"

#include "base/log.hpp"
#include "controllers/mounts/pod_annotation.hpp"
#include "kube/denial.hpp"
#include "kube/listing.hpp"
#include "kube/pod.hpp"

#include <algorithm>
#include <vector>

namespace certkeeper::controllers {

struct MountRefresher::Refresh {
  std::string secret;
  std::string digest;
  OnEvent onEvent;
  MonotonicTime dueAt;
  bool tried = false;
  bool done = false;
  bool warned = false;
};

namespace {

/// A kubelet must learn of the Secret before the annotation, or it mounts the old contents again.
constexpr Duration kubeletHeadStart = 200ms;
/// A patch passes through the webhooks for Pods, which may hang.
constexpr Duration podPatchTimeout = 10s;
constexpr Duration longestFlush = 10s;

std::string explainPodFailure(std::string_view action, const kube::ApiError& error) {
  return fmt::format("cannot {}: {}{}", action, error.message,
                     kube::deniedByRbac(error)
                         ? "; grant certkeeper list and patch on Pods: set the chart's refreshMounts, or apply the "
                           "roles from `certkeeper rbac --refresh-mounts`"
                         : "");
}

void warnOfLateMounts(MountRefresher::Refresh& refresh, const std::string& ns, std::string_view problem) {
  if (!std::exchange(refresh.warned, true)) {
    auto note =
        fmt::format("Pods that mount secret {}/{} may see its change up to 90 s late: {}", ns, refresh.secret, problem);
    log::warning(note);
    refresh.onEvent({.type = runtime::Event::Type::Warning,
                     .reason = "MountRefreshFailed",
                     .action = "Deliver",
                     .note = std::move(note)});
  }
}

} // namespace

MountRefresher::MountRefresher(async::Loop& loop, kube::Client& client, metrics::Registry& registry, int workers)
    : loop_(loop), client_(client), tried_(loop),
      queue_(loop, registry, {.name = "mounts", .baseDelay = 500ms, .maxDelay = 3min}),
      workers_(loop, queue_, workers, [this](std::string ns) { return refresh(std::move(ns)); }) {}

void MountRefresher::review(Handle& last, const secrets::Spec& spec, const secrets::SecretData& stored,
                            const rotation::Plan& plan, OnEvent onEvent) {
  // A server is better off with its old files than with a broken leaf, or with one that is not trusted yet.
  if (!plan.usable || plan.leafPropagating) {
    last.reset();
    return;
  }
  auto digest = publicDigest(stored.data, spec.keys);
  if (!last || last->secret != spec.tlsSecret || last->digest != digest) {
    last = std::make_shared<Refresh>(
        Refresh{spec.tlsSecret, std::move(digest), std::move(onEvent), loop_.monotonic() + kubeletHeadStart});
    unfinished_[spec.ns].emplace_back(last);
    queue_.addAfter(spec.ns, kubeletHeadStart);
  }
}

Task<runtime::Outcome> MountRefresher::refresh(std::string ns) {
  auto batch = unfinishedIn(ns);
  // The queue keeps one time for each namespace, and a Secret that changed later needs its own head start.
  const auto now = loop_.monotonic();
  const auto isEarly = [now](const Handle& each) { return each->dueAt > now; };
  if (const auto first = std::ranges::find_if(batch, isEarly); first != batch.end()) {
    queue_.addAfter(ns, (*first)->dueAt - now);
    batch.erase(first, batch.end());
  }
  if (batch.empty()) {
    co_return runtime::Outcome::done();
  }
  secrets::StringMap digests;
  for (const auto& each : batch) {
    digests[each->secret] = each->digest;
  }
  const auto pods = co_await findStalePods(ns, std::move(digests));
  secrets::StringMap problems;
  if (pods) {
    problems = co_await annotate(ns, *pods);
  }
  for (const auto& each : batch) {
    const auto problem = pods ? std::string(secrets::valueAt(problems, mountAnnotation(each->secret)))
                              : explainPodFailure("list Pods", pods.error());
    each->tried = true;
    each->done = problem.empty();
    if (!each->done) {
      warnOfLateMounts(*each, ns, problem);
    }
  }
  tried_.notifyAll();
  const bool failed = std::ranges::any_of(unfinishedIn(ns), &Refresh::tried);
  co_return failed ? runtime::Outcome::failed() : runtime::Outcome::done();
}

std::vector<MountRefresher::Handle> MountRefresher::unfinishedIn(const std::string& ns) {
  std::vector<Handle> unfinished;
  for (const auto& wanted : unfinished_[ns]) {
    if (auto live = wanted.lock(); live && !live->done) {
      unfinished.push_back(std::move(live));
    }
  }
  unfinished_[ns].assign(unfinished.begin(), unfinished.end());
  if (unfinished.empty()) {
    unfinished_.erase(ns);
  }
  return unfinished;
}

Task<kube::Reply<MountRefresher::StalePods>> MountRefresher::findStalePods(std::string ns, secrets::StringMap digests) {
  kube::Selection selection;
  selection.ns = std::move(ns);
  selection.fieldSelector = kube::unfinishedPods;
  selection.skipKeys = {"containers", "initContainers", "ephemeralContainers", "affinity", "status"};
  StalePods pods;
  const kube::ItemHandler collect = [&](const Json& pod, const std::string& /*defect*/) {
    if (auto annotations = staleAnnotations(pod, digests); !annotations.empty()) {
      pods[kube::nameOf(pod)] = std::move(annotations);
    }
  };
  const auto listed = co_await kube::visitAll(client_, kube::resources::pod, std::move(selection), collect);
  if (!listed) {
    co_return listed.error();
  }
  co_return pods;
}

Task<secrets::StringMap> MountRefresher::annotate(std::string ns, StalePods pods) {
  kube::WriteOptions options;
  options.timeout = podPatchTimeout;
  secrets::StringMap problems;
  std::string problem;
  // After some failures, the remaining Pods would fail in the same way.
  bool hopeless = false;
  for (const auto& [name, annotations] : pods) {
    if (!hopeless) {
      const kube::ObjectRef pod(kube::resources::pod, ns, name);
      Json patch;
      patch["metadata"]["annotations"] = annotations;
      const auto reply = co_await client_.patch(pod, kube::PatchType::Merge, std::move(patch), options);
      if (reply || reply.error().notFound()) {
        continue;
      }
      problem = explainPodFailure("annotate " + pod.text(), reply.error());
      hopeless = reply.error().transport() || kube::deniedByRbac(reply.error());
    }
    for (const auto& [key, digest] : annotations) {
      problems.emplace(key, problem);
    }
  }
  if (problems.empty() && !pods.empty()) {
    log::info("asked the kubelets to refresh their mounts", {{"namespace", ns}, {"pods", std::to_string(pods.size())}});
  }
  co_return problems;
}

bool MountRefresher::allTried() const {
  const auto tried = [](const std::weak_ptr<Refresh>& wanted) {
    const auto live = wanted.lock();
    return !live || live->tried;
  };
  return std::ranges::all_of(unfinished_, [&](const auto& each) { return std::ranges::all_of(each.second, tried); });
}

Task<> MountRefresher::flush(Duration limit) {
  const auto deadline = loop_.monotonic() + std::min(limit, longestFlush);
  while (!allTried() && loop_.monotonic() < deadline) {
    co_await tried_.waitFor(deadline - loop_.monotonic());
  }
}

} // namespace certkeeper::controllers
