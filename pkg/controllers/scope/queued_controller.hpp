#pragma once

#include "controllers/scope/scope.hpp"
#include "runtime/ticker.hpp"
#include "runtime/workers.hpp"

namespace certkeeper::controllers {

/// What the operator's controllers share: a queue of keys that is served once their caches have loaded, and is filled
/// again at a resync, a change of leader and a change of settings.
class QueuedController : public runtime::Controller {
public:
  static constexpr Duration firstRetry = 500ms;
  static constexpr Duration longestRetry = 3min;

  void leadershipChanged() override;
  [[nodiscard]] bool alive() const override { return !workers_.stuck(); }
  /// No single object or namespace can make it unready.
  [[nodiscard]] bool ready() const override { return started_; }
  [[nodiscard]] bool needsWatches() const override { return true; }
  Task<> stop(Duration limit) override { return workers_.drain(limit); }

protected:
  QueuedController(runtime::Manager& manager, Scope& scope, std::string name);

  /// Whether the caches of one of the watched namespaces have loaded.
  [[nodiscard]] virtual bool synced(const std::string& ns) const = 0;
  virtual void wakeAll() = 0;
  virtual Task<runtime::Outcome> reconcile(std::string key) = 0;
  /// Takes the place of `reconcile` while the key's namespace has not loaded.
  virtual void skip(const std::string& /*key*/) {}

  /// Call it when `synced` may have changed.
  void startIfSynced();
  void wake(const std::string& key, runtime::Priority priority = runtime::Priority::Normal);
  /// Logs a problem of one object, and records it as an Event.
  void warn(const kube::ObjectRef& object, const std::string& uid, std::string reason, std::string message);

  [[nodiscard]] runtime::Manager& manager() const { return manager_; }
  [[nodiscard]] const Scope& scope() const { return scope_; }
  [[nodiscard]] runtime::WorkQueue& queue() { return queue_; }

private:
  void start();
  void wakeAllIfStarted();
  Task<runtime::Outcome> reconcileIfLoaded(std::string key);

  runtime::Manager& manager_;
  Scope& scope_;
  std::string name_;
  bool started_ = false;
  /// The watched namespaces whose caches have not loaded.
  std::vector<std::string> unloaded_;
  std::optional<async::Timer> patience_;
  runtime::WorkQueue queue_;
  runtime::Workers workers_;
  runtime::Ticker resync_;
  metrics::Registration metrics_;
};

} // namespace certkeeper::controllers
