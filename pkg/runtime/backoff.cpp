#include "runtime/backoff.hpp"

#include <algorithm>

namespace certkeeper::runtime {

Duration backoff(int failures, Duration base, Duration cap) {
  const int doublings = std::clamp(failures - 1, 0, 30);
  return std::min(base * (Duration::rep{1} << doublings), cap);
}

Duration TokenBucket::reserve(MonotonicTime now, Duration longestWait) {
  const auto capacity = interval_ * burst_;
  fullAt_ = std::min(std::max(fullAt_, now) + interval_, now + capacity + longestWait);
  return std::max(fullAt_ - capacity - now, 0ms);
}

} // namespace certkeeper::runtime
