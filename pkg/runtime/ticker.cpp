#include "runtime/ticker.hpp"

namespace certkeeper::runtime {

Ticker::Ticker(async::Loop& loop, Duration period, std::function<void()> tick)
    : loop_(loop), period_(period), tick_(std::move(tick)) {
  arm();
}

void Ticker::arm() {
  // The lambda owns a copy of `tick_`, so that a tick may destroy the ticker.
  timer_ = loop_.after(period_, [this, tick = tick_] {
    arm();
    tick();
  });
}

} // namespace certkeeper::runtime
