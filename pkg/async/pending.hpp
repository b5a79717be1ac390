#pragma once

#include "async/loop.hpp"

#include <optional>

namespace certkeeper::async {

/// A task that runs concurrently with its owner. If the owner is destroyed, the task still runs to its end.
template <class T>
class Pending {
public:
  Pending(Loop& loop, Task<T> task) : state_(std::make_shared<State>(loop)) {
    loop.spawn(run(state_, std::move(task)));
  }

  /// Empty until the task has ended.
  [[nodiscard]] std::optional<T>& result() { return state_->result; }
  /// Call it only while there is no result.
  Task<> waitFor(Duration limit) { return state_->ended.waitFor(limit); }

private:
  struct State {
    explicit State(Loop& loop) : ended(loop) {}

    Condition ended;
    std::optional<T> result;
  };

  static Task<> run(std::shared_ptr<State> state, Task<T> task) {
    state->result = co_await std::move(task);
    state->ended.notifyAll();
  }

  std::shared_ptr<State> state_;
};

/// Runs the loop until `task` ends, or returns `late` after `limit`.
template <class T>
[[nodiscard]] T runWithin(Loop& loop, Task<T> task, Duration limit, T late) {
  Pending pending(loop, std::move(task));
  loop.run(pending.waitFor(limit));
  return std::move(pending.result()).value_or(std::move(late));
}

} // namespace certkeeper::async
