#pragma once

#include "async/loop.hpp"
#include "metrics/registry.hpp"
#include "runtime/backoff.hpp"
#include "runtime/fair_queue.hpp"
#include "runtime/schedule.hpp"

#include <array>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>

namespace certkeeper::runtime {

struct WorkQueueOptions {
  /// The `name` label of the metrics.
  std::string name;
  /// The backoff of one failing key.
  Duration baseDelay = 5ms;
  Duration maxDelay = 1000s;
  /// The bucket that the retries of all keys share.
  Duration retryInterval = 100ms;
  int retryBurst = 100;
};

/// client-go's rate-limited workqueue, with three priorities. Within a priority the namespaces take turns.
/// A key is queued at most once and never given to two workers at a time: if it is added while one has it, it runs once
/// more afterwards.
class WorkQueue {
public:
  WorkQueue(async::Loop& loop, metrics::Registry& registry, WorkQueueOptions options);

  /// A higher priority promotes a key that is queued already.
  void add(const std::string& key, Priority priority = Priority::Normal);
  /// Of several delays for one key the earliest wins, and `add` cancels none.
  void addAfter(const std::string& key, Duration delay, Priority priority = Priority::Normal);
  /// Like `addAfter`, but by the wall clock, which is read at least once a minute in case it jumps.
  void addAt(const std::string& key, WallTime deadline, Priority priority = Priority::Normal);
  /// Counts a failure, and adds the key after its backoff or its turn in the bucket, whichever is later. If the key
  /// has a deadline, it waits half of the remaining time at most, so that retries get closer as the deadline nears.
  void addRateLimited(const std::string& key, Priority priority = Priority::Normal);
  /// Ends every backoff now, for when the API server is back.
  void retryFailed();
  /// Clears the key's failures.
  void forget(const std::string& key);
  /// Cancels the key's delayed adds, for an object that is gone.
  void unschedule(const std::string& key);

  /// The next key, if any. Call `done` when its work is over. Other keys wait briefly for a repair that is under way,
  /// since their requests would slow down its own.
  [[nodiscard]] std::optional<WorkItem> take();
  void done(const std::string& key);
  /// Waits until there may be a key to take, or the queue shuts down.
  Task<> changed();

  /// Drops delayed adds, and ignores all adds from now on.
  void shutDown();
  [[nodiscard]] bool shuttingDown() const { return shuttingDown_; }

  [[nodiscard]] std::size_t depth() const;
  [[nodiscard]] std::size_t processing() const { return processing_.size(); }
  /// The age of the oldest work in progress.
  [[nodiscard]] Duration longestRunning() const;

private:
  struct Dirty {
    Priority priority;
    MonotonicTime since;
    /// Empty while a worker has the key.
    std::optional<FairQueue::Position> position;
  };

  /// The keys of one priority.
  struct Level {
    FairQueue keys;
    /// How many of them were taken in a row while a key of a lower priority waited.
    int takenInARow = 0;
  };

  [[nodiscard]] FairQueue& keysOf(Priority priority) { return levels_.at(static_cast<std::size_t>(priority)).keys; }
  [[nodiscard]] FairQueue& nextInTurn();
  void giveHeadStart(const std::string& key);
  void endHeadStart();
  void enqueue(const std::string& key, Dirty& dirty);
  void armTimer();
  void addDueKeys();
  void report(metrics::Scrape& scrape) const;

  async::Loop& loop_;
  WorkQueueOptions options_;
  async::Condition changed_;
  bool shuttingDown_ = false;

  std::array<Level, 3> levels_;
  std::map<Interned, Dirty, std::less<>> dirty_;
  std::unordered_map<std::string, MonotonicTime> processing_;
  /// The repairs that other keys wait for. The first starts the timer, so a stream of them cannot prolong the wait.
  std::unordered_set<std::string> awaitedRepairs_;
  async::Timer headStart_;

  std::unordered_map<std::string, int> failures_;
  TokenBucket bucket_;
  Schedule delays_;
  Schedule deadlines_;
  async::Timer timer_;
  MonotonicTime timerDue_;

  metrics::Counter& adds_;
  metrics::Counter& retries_;
  metrics::Histogram& queueDuration_;
  metrics::Histogram& workDuration_;
  metrics::Registration gauges_;
};

} // namespace certkeeper::runtime
