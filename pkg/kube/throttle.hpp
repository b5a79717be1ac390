#pragma once

#include "base/time.hpp"

#include <algorithm>
#include <optional>

namespace certkeeper::kube {

/// A token bucket that limits the rate of calls, first come first served.
class Throttle {
public:
  /// A rate of 0 is no limit.
  Throttle(double perSecond, int burst) : perSecond_(perSecond), burst_(std::max(burst, 1)), tokens_(burst_) {}

  /// Reserves a token and returns the wait for it, unless that would be longer than `timeout`.
  [[nodiscard]] std::optional<Duration> reserve(MonotonicTime now, Duration timeout) {
    if (perSecond_ <= 0) {
      return 0ms;
    }
    tokens_ = std::min(burst_, tokens_ + Seconds(now - refilled_).count() * perSecond_);
    refilled_ = now;
    const Seconds wait(std::max(0.0, 1 - tokens_) / perSecond_);
    if (wait > timeout) {
      return std::nullopt;
    }
    tokens_ -= 1;
    return std::chrono::round<Duration>(wait);
  }

private:
  using Seconds = std::chrono::duration<double>;

  double perSecond_;
  double burst_;
  double tokens_;
  MonotonicTime refilled_;
};

} // namespace certkeeper::kube
