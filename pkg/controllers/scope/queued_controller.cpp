#include "controllers/scope/queued_controller.hpp"

namespace certkeeper::controllers {

QueuedController::QueuedController(runtime::Manager& manager, Scope& scope, std::string name)
    : manager_(manager), scope_(scope), name_(std::move(name)),
      queue_(manager.loop(), manager.registry(), {.name = name_, .baseDelay = firstRetry, .maxDelay = longestRetry}),
      workers_(manager.loop(), queue_, scope.options().workers,
               [this](std::string key) { return reconcile(std::move(key)); }),
      resync_(manager.loop(), scope.options().resync, [this] { wakeAllIfStarted(); }) {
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
  if (!started_ && scope_.ready() && synced()) {
    started_ = true;
    log::info("the caches have loaded", {{"controller", name_}});
    wakeAll();
  }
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
