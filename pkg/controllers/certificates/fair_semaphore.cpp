#include "controllers/certificates/fair_semaphore.hpp"

#include <algorithm>

namespace certkeeper::controllers {

bool FairSemaphore::take(const std::string& key, bool urgent) {
  if (holders_.contains(key) || holders_.size() < atOnce_) {
    holders_.insert(key);
    return true;
  }
  auto& line = lines_[key.substr(0, key.find('/'))];
  if (std::ranges::count(line.urgent, key) + std::ranges::count(line.normal, key) == 0) {
    (urgent ? line.urgent : line.normal).push_back(key);
  }
  return false;
}

std::optional<std::string> FairSemaphore::release(const std::string& key) {
  if (holders_.erase(key) == 0 || lines_.empty()) {
    return std::nullopt;
  }
  auto served = lines_.upper_bound(lastServed_);
  served = served == lines_.end() ? lines_.begin() : served;
  lastServed_ = served->first;
  auto& [urgent, normal] = served->second;
  auto& waiting = urgent.empty() ? normal : urgent;
  auto next = std::move(waiting.front());
  waiting.pop_front();
  if (urgent.empty() && normal.empty()) {
    lines_.erase(served);
  }
  holders_.insert(next);
  return next;
}

} // namespace certkeeper::controllers
