#pragma once

#include "base/interned.hpp"
#include "base/time.hpp"

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

namespace certkeeper::runtime {

/// A higher priority goes first, but every fourth key is of a lower one. `Urgent` is for work that is due, of which
/// there can be a thousand keys at once, and `Repair` for damage that may be making calls fail.
enum class Priority { Normal, Urgent, Repair };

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

  std::map<Interned, Slot, std::less<>> slots_;
  std::set<std::pair<Duration, Interned>> order_;
};

} // namespace certkeeper::runtime
