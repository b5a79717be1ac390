#pragma once

#include "async/loop.hpp"
#include "kube/client.hpp"

#include <compare>
#include <memory>
#include <string>

namespace certkeeper::runtime {

struct Event {
  enum class Type { Normal, Warning };

  auto operator<=>(const Event&) const = default;

  kube::ObjectRef regarding;
  /// May be empty, but `kubectl describe` finds an object's Events by it.
  std::string uid;
  Type type = Type::Normal;
  /// Why, and what we did or tried; one CamelCase word each.
  std::string reason;
  std::string action;
  /// Any text; it is made printable and cut to fit.
  std::string note;
};

/// Sends Events in the background, one at a time and outside the client's rate limit. Equal Events become one series.
/// This is best effort: past 1,000 unsent Events new ones are dropped, and so is one that the server rejects.
class EventRecorder {
public:
  /// `instance` names this process: see `uniqueIdentity`.
  EventRecorder(async::Loop& loop, kube::Client& client, std::string instance);
  ~EventRecorder();
  EventRecorder(const EventRecorder&) = delete;
  EventRecorder& operator=(const EventRecorder&) = delete;

  void record(Event event);

  /// Before exit: sends what is unsent without pauses, and waits for that for `limit` at most.
  Task<> flush(Duration limit);

private:
  class State;
  std::shared_ptr<State> state_;
};

} // namespace certkeeper::runtime
