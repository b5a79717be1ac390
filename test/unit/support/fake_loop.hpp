#pragma once

#include "async/loop.hpp"

#include <boost/asio/io_context.hpp>

#include <map>

namespace certkeeper::test {

/// A loop whose time moves only when the test says so.
class FakeLoop : public async::Loop {
public:
  [[nodiscard]] WallTime now() const override { return wallStart + elapsed_; }
  [[nodiscard]] MonotonicTime monotonic() const override { return MonotonicTime(elapsed_); }
  [[nodiscard]] double random() override { return chance; }

  [[nodiscard]] async::Timer after(Duration delay, std::function<void()> call) override {
    auto pending = std::make_shared<std::function<void()>>(std::move(call));
    timers_.emplace(elapsed_ + std::max(delay, 0ms), pending);
    return pending;
  }

  /// Runs all that can run now, and all that falls due within `span`.
  void advance(Duration span = 0ms) {
    const auto end = elapsed_ + span;
    for (poll(); !timers_.empty() && timers_.begin()->first <= end; poll()) {
      const auto due = timers_.extract(timers_.begin());
      elapsed_ = due.key();
      if (const auto call = due.mapped().lock()) {
        (*call)();
      }
    }
    elapsed_ = end;
  }

  WallTime wallStart{std::chrono::sys_days(std::chrono::year(2030) / 1 / 1)};
  double chance = 0;

private:
  void poll() {
    context().restart();
    context().poll();
  }

  Duration elapsed_{};
  std::multimap<Duration, std::weak_ptr<std::function<void()>>> timers_;
};

} // namespace certkeeper::test
