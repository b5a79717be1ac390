#include "runtime/schedule.hpp"

#include <algorithm>

namespace certkeeper::runtime {

void Schedule::add(const std::string& key, Duration time, Priority priority) {
  auto& [storedKey, slot] = *slots_.try_emplace(key, Slot{time, priority}).first;
  order_.erase({slot.time, storedKey});
  slot = {std::min(slot.time, time), std::max(slot.priority, priority)};
  order_.emplace(slot.time, storedKey);
}

void Schedule::remove(const std::string& key) {
  if (const auto found = slots_.find(key); found != slots_.end()) {
    order_.erase({found->second.time, found->first});
    slots_.erase(found);
  }
}

std::optional<Duration> Schedule::timeOf(const std::string& key) const {
  const auto found = slots_.find(key);
  return found == slots_.end() ? std::nullopt : std::optional(found->second.time);
}

std::optional<Duration> Schedule::earliest() const {
  return order_.empty() ? std::nullopt : std::optional(order_.begin()->first);
}

std::optional<WorkItem> Schedule::takeDue(Duration now) {
  if (order_.empty() || order_.begin()->first > now) {
    return std::nullopt;
  }
  const auto& key = order_.begin()->second;
  WorkItem item{key.str(), slots_.at(key).priority};
  remove(item.key);
  return item;
}

} // namespace certkeeper::runtime
