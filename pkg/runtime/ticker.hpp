#pragma once

#include "async/loop.hpp"

#include <functional>

namespace certkeeper::runtime {

/// Calls `tick` once in each period, first after one, until it is destroyed. Missed ticks are not made up for.
class Ticker {
public:
  Ticker(async::Loop& loop, Duration period, std::function<void()> tick);
  Ticker(const Ticker&) = delete;
  Ticker& operator=(const Ticker&) = delete;

private:
  void arm();

  async::Loop& loop_;
  Duration period_;
  std::function<void()> tick_;
  async::Timer timer_;
};

} // namespace certkeeper::runtime
