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

  /// False if the key must wait. An urgent one does so ahead of its namespace's others.
  [[nodiscard]] bool take(const std::string& key, bool urgent);
  /// Call it after each pass. Returns the key whose turn has come, which must get a pass.
  [[nodiscard]] std::optional<std::string> release(const std::string& key);

private:
  struct Line {
    std::deque<std::string> urgent;
    std::deque<std::string> normal;
  };

  std::size_t atOnce_;
  std::set<std::string> holders_;
  /// None is empty.
  std::map<std::string, Line> lines_;
  std::string lastServed_;
};

} // namespace certkeeper::controllers
