#pragma once

#include "base/time.hpp"

#include <map>
#include <string>

namespace certkeeper::controllers {

/// Limits the warnings about each object, since a failed reconcile is retried for ever.
class WarningFilter {
public:
  /// A warning is repeated after an hour, when its Event has expired. A different one is let through after 10 s.
  [[nodiscard]] bool admit(const std::string& key, const std::string& message, MonotonicTime now) {
    const Warning warning{std::hash<std::string>()(message), now};
    const auto [entry, first] = last_.try_emplace(key, warning);
    if (!first && now < entry->second.time + (entry->second.hash == warning.hash ? Duration(1h) : Duration(10s))) {
      return false;
    }
    entry->second = warning;
    return true;
  }

  /// Call it when the object is in order again, or is gone.
  void forget(const std::string& key) { last_.erase(key); }

private:
  struct Warning {
    std::size_t hash;
    MonotonicTime time;
  };

  std::map<std::string, Warning> last_;
};

} // namespace certkeeper::controllers
