#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>

namespace certkeeper::controllers {

/// Lets a few keys at a time do something slow. The others take up no worker: they wait in their namespace's line,
/// and the namespaces take turns.
class FairSemaphore {
public:
  explicit FairSemaphore(std::size_t atOnce) : atOnce_(atOnce) {}

  /// Returns false if the key must wait. An urgent key waits ahead of the others of its namespace.
  [[nodiscard]] bool take(const std::string& key, bool urgent);
  /// Call this after each reconcile. Returns the key whose turn has come, which the caller must queue.
  [[nodiscard]] std::optional<std::string> release(const std::string& key);

private:
  struct Line {
    std::deque<std::string> urgent;
    std::deque<std::string> normal;
  };

  std::size_t atOnce_;
  std::set<std::string> holders_;
  /// The waiting keys of each namespace that has any.
  std::map<std::string, Line> lines_;
  std::string lastServed_;
};

} // namespace certkeeper::controllers
