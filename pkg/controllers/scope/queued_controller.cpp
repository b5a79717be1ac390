#include "controllers/scope/queued_controller.hpp"

#include "base/text.hpp"
#include "controllers/scope/scoped_informer.hpp"
namespace certkeeper::controllers {
namespace {

constexpr metrics::Family unservedMetric{
    "certkeeper_unserved_namespaces",
    "Namespaces that the operator has not been able to list yet. A cluster-wide operator reports 0 or 1."};

/// A namespace that is deleted takes our roles with it, so the others wait only this long for its lists.
constexpr Duration namespacePatience = 2s;

} // namespace

QueuedController::QueuedController(runtime::Manager& manager, Scope& scope, std::string name)
    : manager_(manager), scope_(scope), name_(std::move(name)), unloaded_(scope.options().watchedNamespaces()),
      queue_(manager.loop(), manager.registry(), {.name = name_, .baseDelay = firstRetry, .maxDelay = longestRetry}),
      workers_(manager.loop(), queue_, scope.options().workers,
               [this](std::string key) { return reconcileIfLoaded(std::move(key)); }),
      resync_(manager.loop(), scope.options().resync, [this] { wakeAllIfStarted(); }),
      metrics_(manager.registry().collect([this](metrics::Scrape& scrape) {
        scrape.gauge(unservedMetric, {{"controller", name_}}, static_cast<double>(unloaded_.size()));
      })) {
  manager.watches().onRecovery([this] { queue_.retryFailed(); });
  scope.listen([this] {
    wakeAllIfStarted();
    startIfSynced();
  });
}

void QueuedController::leadershipChanged() {
  if (manager_.leads() || manager_.leaderless()) {
    wakeAllIfStarted();
  }
}

void QueuedController::startIfSynced() {
  if (!scope_.ready() || std::erase_if(unloaded_, [this](const std::string& ns) { return synced(ns); }) == 0) {
    return;
  }
  if (started_ || unloaded_.empty()) {
    start();
  } else if (!patience_) {
    patience_ = manager_.loop().after(namespacePatience, [this] { start(); });
  }
}

void QueuedController::start() {
  started_ = true;
  if (unloaded_.empty()) {
    patience_.reset();
    log::info("the caches have loaded", {{"controller", name_}});
  } else {
    log::warning("some namespaces cannot be listed, and are not served until they can: apply the roles from "
                 "`certkeeper rbac operator` there, or remove them from --namespace",
                 {{"controller", name_}, {"namespaces", join(unloaded_)}});
  }
  wakeAll();
}

Task<runtime::Outcome> QueuedController::reconcileIfLoaded(std::string key) {
  if (std::ranges::count(unloaded_, splitKey(key).first) > 0) {
    skip(key);
    co_return runtime::Outcome::done();
  }
  co_return co_await reconcile(std::move(key));
}

void QueuedController::wakeAllIfStarted() {
  if (started_) {
    wakeAll();
  }
}

void QueuedController::wake(const std::string& key, runtime::Priority priority) {
  if (started_) {
    queue_.add(key, priority);
  }
}

void QueuedController::warn(const kube::ObjectRef& object, const std::string& uid, std::string reason,
                            std::string message) {
  log::warning(message, {{"object", object.text()}, {"reason", reason}});
  manager_.events().record(
      {object, uid, runtime::Event::Type::Warning, std::move(reason), "Reconcile", std::move(message)});
}

} // namespace certkeeper::controllers
