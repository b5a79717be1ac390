#pragma once

#include <algorithm>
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

/// How many of a controller's workers may wait for an RSA key. Two for each thread keep it busy while one of them
/// writes, and a quarter of the workers stay free for repairs.
[[nodiscard]] inline std::size_t workersForKeys(int workers, std::size_t threads) {
  return std::clamp<std::size_t>(static_cast<std::size_t>(workers) * 3 / 4, 1, 2 * threads);
}

} // namespace certkeeper::controllers
