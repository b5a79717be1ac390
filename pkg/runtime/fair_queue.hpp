#pragma once

#include "base/interned.hpp"

#include <list>
#include <map>
#include <string>

namespace certkeeper::runtime {

/// A queue of keys in which the namespaces take turns. Within one, the first in is the first out.
class FairQueue {
public:
  /// Valid until its key leaves the queue.
  using Position = std::list<Interned>::iterator;

  Position push(const std::string& key);
  /// The queue must not be empty.
  [[nodiscard]] std::string pop();
  void erase(Position position);

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }

private:
  /// One queue for each namespace that has keys.
  std::map<std::string, std::list<Interned>> queues_;
  std::string lastServed_;
  std::size_t size_ = 0;
};

} // namespace certkeeper::runtime
