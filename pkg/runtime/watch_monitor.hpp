#pragma once

#include "async/loop.hpp"
#include "metrics/registry.hpp"

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace certkeeper::runtime {

/// Knows which informers have lost their watch, and so hold a cache that may be stale.
class WatchMonitor {
public:
  struct Status {
    /// Informers that differ only in their namespace have the same group.
    std::string group;
    std::optional<MonotonicTime> failingSince;
  };

  static constexpr Duration gracePeriod = 30s;

  WatchMonitor(async::Loop& loop, metrics::Registry& registry);

  /// The informer counts for as long as it holds the result.
  [[nodiscard]] std::shared_ptr<Status> add(std::string group);

  /// Whether all the informers of some group have been failing for the grace period. One namespace of several is not
  /// enough, since its tenant can take our rights away.
  [[nodiscard]] bool stale() const;

  /// `listener` is called whenever an informer works again after an error.
  void onRecovery(std::function<void()> listener) { listeners_.push_back(std::move(listener)); }
  void reportRecovery() const;

private:
  [[nodiscard]] bool overdue(const Status& status) const;

  async::Loop& loop_;
  std::vector<std::weak_ptr<Status>> informers_;
  std::vector<std::function<void()>> listeners_;
  metrics::Registration metric_;
};

} // namespace certkeeper::runtime
