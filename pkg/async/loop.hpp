#pragma once

#include "async/task.hpp"
#include "base/time.hpp"

#include <functional>
#include <memory>

namespace boost::asio {
class io_context;
}

namespace certkeeper::async {

/// Keeps a delayed call pending. Dropping or replacing it cancels the call.
using Timer = std::shared_ptr<void>;

/// The one thread that runs everything, and its clocks and random numbers, which tests replace.
///
/// Declare it before everything that uses it. Coroutines that are still suspended are destroyed with the loop, after
/// their owners, so a destructor in a coroutine's frame must not reach back into its owner.
class Loop {
public:
  Loop();
  virtual ~Loop();
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;

  [[nodiscard]] virtual WallTime now() const;
  [[nodiscard]] virtual MonotonicTime monotonic() const;
  /// In [0, 1), for jitter.
  [[nodiscard]] virtual double random();
  [[nodiscard]] virtual Timer after(Duration delay, std::function<void()> call);

  Task<> sleep(Duration delay);
  /// Runs slow work at a lower priority, on one of `offloadThreads()` threads, which start at the first use.
  Task<> offload(std::function<void()> work);
  /// An exception that escapes the task is a bug, and is rethrown from `run`.
  void spawn(Task<> task);
  /// Runs everything until this task ends.
  void run(Task<> main);
  /// Calls `handler` on the loop's thread at each SIGTERM, SIGINT and SIGHUP.
  void onTermination(std::function<void()> handler);

  [[nodiscard]] boost::asio::io_context& context();

private:
  struct State;
  std::unique_ptr<State> state_;
};

/// A condition variable for coroutines of one loop.
class Condition {
public:
  explicit Condition(Loop& loop);
  ~Condition();
  Condition(const Condition&) = delete;
  Condition& operator=(const Condition&) = delete;

  void notifyAll();
  /// Waits for the next `notifyAll`. It may return without one, so check the reason in a loop.
  Task<> wait();
  /// Like `wait`, but for `limit` at most.
  Task<> waitFor(Duration limit);

private:
  struct Waiters;
  Loop& loop_;
  std::unique_ptr<Waiters> waiters_;
};

} // namespace certkeeper::async
