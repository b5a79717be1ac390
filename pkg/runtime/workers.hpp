#pragma once

#include "async/loop.hpp"
#include "runtime/work_queue.hpp"

#include <functional>
#include <memory>
#include <string>

namespace certkeeper::runtime {

/// What happens to a key after a reconcile. Only a failure keeps its backoff.
struct Outcome {
  enum class Kind { Done, RequeueAfter, RequeueAt, Failed };

  [[nodiscard]] static Outcome done() { return {}; }
  [[nodiscard]] static Outcome requeueAfter(Duration delay, Priority priority = Priority::Normal) {
    return {.kind = Kind::RequeueAfter, .delay = delay, .priority = priority};
  }
  /// By the wall clock: see `WorkQueue::addAt`.
  [[nodiscard]] static Outcome requeueAt(WallTime deadline, Priority priority = Priority::Normal) {
    return {.kind = Kind::RequeueAt, .deadline = deadline, .priority = priority};
  }
  /// Retried with backoff, for ever, at the priority that the key had.
  [[nodiscard]] static Outcome failed() { return {.kind = Kind::Failed}; }
  /// Like `failed`, but no backoff sleeps past `deadline`, such as a leaf's expiry.
  [[nodiscard]] static Outcome failedBefore(WallTime deadline) { return {.kind = Kind::Failed, .deadline = deadline}; }

  Kind kind = Kind::Done;
  Duration delay{};
  WallTime deadline{};
  Priority priority = Priority::Normal;
};

/// Coroutines that start serving a queue when they are constructed. The queue must outlive them.
class Workers {
public:
  using Reconcile = std::function<Task<Outcome>(std::string key)>;

  Workers(async::Loop& loop, WorkQueue& queue, int count, Reconcile reconcile);
  ~Workers();
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;

  /// Shuts the queue down and waits, for `limit` at most, for the work in progress. Queued keys are not started.
  Task<> drain(Duration limit = 20s);

  /// Whether a reconcile has run for far longer than the deadlines of its calls can explain.
  [[nodiscard]] bool stuck() const;

private:
  struct State;
  std::shared_ptr<State> state_;
};

} // namespace certkeeper::runtime
