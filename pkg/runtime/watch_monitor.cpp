#include "runtime/watch_monitor.hpp"

#include <algorithm>
#include <map>

namespace certkeeper::runtime {
namespace {

constexpr metrics::Family failingWatchesMetric{"certkeeper_failing_watches",
                                               "Watches that once worked, and have been failing for 30 s or more."};

} // namespace

WatchMonitor::WatchMonitor(async::Loop& loop, metrics::Registry& registry)
    : loop_(loop), metric_(registry.collect([this](metrics::Scrape& scrape) {
        const auto failing = std::ranges::count_if(informers_, [this](const auto& informer) {
          const auto status = informer.lock();
          return status && overdue(*status);
        });
        scrape.gauge(failingWatchesMetric, {}, static_cast<double>(failing));
      })) {}

std::shared_ptr<WatchMonitor::Status> WatchMonitor::add(std::string group) {
  auto status = std::make_shared<Status>(Status{std::move(group)});
  std::erase_if(informers_, [](const auto& informer) { return informer.expired(); });
  informers_.push_back(status);
  return status;
}

bool WatchMonitor::stale() const {
  std::map<std::string, bool> groupWorks;
  for (const auto& informer : informers_) {
    if (const auto status = informer.lock()) {
      groupWorks[status->group] |= !overdue(*status);
    }
  }
  return std::ranges::any_of(groupWorks, [](const auto& group) { return !group.second; });
}

void WatchMonitor::reportRecovery() const {
  for (const auto& listener : listeners_) {
    listener();
  }
}

bool WatchMonitor::overdue(const Status& status) const {
  return status.failingSince && loop_.monotonic() - *status.failingSince >= gracePeriod;
}

} // namespace certkeeper::runtime
