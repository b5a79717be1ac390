#include "runtime/fair_queue.hpp"

namespace certkeeper::runtime {
namespace {

std::string namespaceInKey(std::string_view key) {
  const auto slash = key.find('/');
  return std::string(key.substr(0, slash == std::string_view::npos ? 0 : slash));
}

} // namespace

FairQueue::Position FairQueue::push(const std::string& key) {
  auto& queue = queues_[namespaceInKey(key)];
  ++size_;
  return queue.insert(queue.end(), key);
}

std::string FairQueue::pop() {
  const auto after = queues_.upper_bound(lastServed_);
  auto& [ns, queue] = *(after == queues_.end() ? queues_.begin() : after);
  lastServed_ = ns;
  auto key = queue.front().str();
  erase(queue.begin());
  return key;
}

void FairQueue::erase(Position position) {
  const auto queue = queues_.find(namespaceInKey(position->view()));
  queue->second.erase(position);
  --size_;
  if (queue->second.empty()) {
    queues_.erase(queue);
  }
}

} // namespace certkeeper::runtime
