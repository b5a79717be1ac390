#pragma once

#include <list>
#include <map>
#include <string>

namespace certkeeper::runtime {

/// A line of keys in which the namespaces take turns. Within one, the first in is the first out.
class FairLine {
public:
  /// Valid until its key leaves the line.
  using Place = std::list<std::string>::iterator;

  Place push(const std::string& key);
  /// The line must not be empty.
  [[nodiscard]] std::string pop();
  void erase(Place place);

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }

private:
  /// By namespace. None is empty.
  std::map<std::string, std::list<std::string>> lines_;
  std::string lastServed_;
  std::size_t size_ = 0;
};

} // namespace certkeeper::runtime
