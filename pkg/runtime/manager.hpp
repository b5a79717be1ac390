#pragma once

#include "async/loop.hpp"
#include "kube/client.hpp"
#include "metrics/registry.hpp"
#include "runtime/event_recorder.hpp"
#include "runtime/leader_elector.hpp"
#include "runtime/watch_monitor.hpp"

#include <memory>
#include <optional>
#include <vector>

namespace certkeeper::net {
class Server;
}

namespace certkeeper::runtime {

/// A controller starts working when it is constructed.
class Controller {
public:
  virtual ~Controller() = default;
  /// `Manager::leads` or `Manager::leaderless` has changed.
  virtual void leadershipChanged() = 0;
  [[nodiscard]] virtual bool alive() const = 0;
  [[nodiscard]] virtual bool ready() const = 0;
  /// Whether stale caches fail `/readyz`. They must not in a process that may share its Pod with a server, which an
  /// API server outage would then take out of its Service.
  [[nodiscard]] virtual bool needsWatches() const { return false; }
  /// Finishes the work in progress, within `limit`, and starts no more.
  virtual Task<> stop(Duration limit) = 0;
};

struct ManagerOptions {
  kube::ClientOptions client;
  std::optional<ElectionOptions> election;
  /// For health and metrics; empty for none.
  std::string listen;
  /// The Role that owns the Lease, and the ClusterRole that owns what is unregistered on exit; empty for none.
  std::string ownerRole;
};

/// Owns the controllers of one process and what they share, and stops them in order.
class Manager {
public:
  /// From here on, SIGTERM, SIGINT and SIGHUP ask for a stop.
  [[nodiscard]] static Result<std::unique_ptr<Manager>> start(async::Loop& loop, kube::Config config,
                                                              ManagerOptions options);
  explicit Manager(async::Loop& loop);
  ~Manager();
  Manager(const Manager&) = delete;
  Manager& operator=(const Manager&) = delete;

  /// Makes a controller whose first parameter is this manager. Controllers stop in the reverse order.
  template <class T, class... Args>
  T& add(Args&&... args) {
    auto controller = std::make_unique<T>(*this, std::forward<Args>(args)...);
    auto& added = *controller;
    controllers_.push_back(std::move(controller));
    return added;
  }

  [[nodiscard]] async::Loop& loop() { return loop_; }
  [[nodiscard]] kube::Client& client() { return *client_; }
  [[nodiscard]] metrics::Registry& registry() { return registry_; }
  [[nodiscard]] WatchMonitor& watches() { return watches_; }
  [[nodiscard]] EventRecorder& events() { return *events_; }

  /// Also true if there is no election, or while it is suspended.
  [[nodiscard]] bool leads() const { return !elector_ || elector_->isLeader() || elector_->suspended(); }
  [[nodiscard]] bool leaderless() const { return elector_ && elector_->leaderless(); }

  [[nodiscard]] bool stopRequested() const { return stopRequested_; }
  /// Notified at a stop request. Others may use it to wake a command that waits for them.
  [[nodiscard]] async::Condition& progress() { return progress_; }

  /// Waits for a stop request, then shuts down.
  Task<> serve();
  /// Drains the controllers, then frees the Lease, then sends the last Events.
  Task<> shutDown();

private:
  [[nodiscard]] bool ready() const;

  async::Loop& loop_;
  async::Condition progress_;
  bool stopRequested_ = false;
  metrics::Registry registry_;
  WatchMonitor watches_{loop_, registry_};
  std::unique_ptr<kube::Client> client_;
  std::unique_ptr<EventRecorder> events_;
  std::unique_ptr<LeaderElector> elector_;
  std::vector<std::unique_ptr<Controller>> controllers_;
  std::unique_ptr<net::Server> health_;
};

} // namespace certkeeper::runtime
