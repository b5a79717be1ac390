#pragma once

#include "base/time.hpp"

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

namespace certkeeper::runtime {

/// Urgent keys go first, but every fourth key is a normal one.
enum class Priority { Normal, Urgent };

struct WorkItem {
  std::string key;
  Priority priority = Priority::Normal;
};

/// Keys that wait for a time, each once. Times count from the epoch of whichever clock the owner uses.
class Schedule {
public:
  /// The earlier time and the higher priority win.
  void add(const std::string& key, Duration time, Priority priority);
  void remove(const std::string& key);
  [[nodiscard]] std::optional<Duration> timeOf(const std::string& key) const;
  [[nodiscard]] std::optional<Duration> earliest() const;
  [[nodiscard]] std::optional<WorkItem> takeDue(Duration now);

private:
  struct Slot {
    Duration time;
    Priority priority;
  };

  std::map<std::string, Slot> slots_;
  /// Views of the keys in `slots_`.
  std::set<std::pair<Duration, std::string_view>> order_;
};

} // namespace certkeeper::runtime
