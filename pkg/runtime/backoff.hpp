#pragma once

#include "base/time.hpp"

#include <tuple>

namespace certkeeper::runtime {

/// `base` after the first failure, twice as long after each further one, and never more than `cap`.
[[nodiscard]] Duration backoff(int failures, Duration base, Duration cap);

/// Allows `burst` things at once, and then one in each `interval`.
class TokenBucket {
public:
  TokenBucket(Duration interval, int burst) : interval_(interval), burst_(burst) {}

  /// Takes a token, and says how long to wait before using it. The wait never exceeds `longestWait`.
  [[nodiscard]] Duration reserve(MonotonicTime now, Duration longestWait);

  [[nodiscard]] auto fields() { return std::tie(interval_, burst_, fullAt_); }

private:
  Duration interval_;
  int burst_;
  MonotonicTime fullAt_;
};

} // namespace certkeeper::runtime
