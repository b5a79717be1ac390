#pragma once

#include "runtime/event_recorder.hpp"
#include "secrets/observe.hpp"
#include "tlsprobe/endpoints.hpp"

namespace certkeeper::runtime {
class Manager;
}

namespace certkeeper::controllers {

inline constexpr Duration defaultProbeInterval = 60s;

/// Makes TLS handshakes with the servers of one certificate, and reports the chains that they present. It starts at the
/// first `review`. It may be destroyed at any time, except from its own callbacks.
class Prober {
public:
  /// Called once the servers have first been found, even if there are none, and then for each change.
  using OnServers = std::function<void(std::vector<secrets::ServerView>)>;
  /// The receiver fills in the object that the Event is about.
  using OnEvent = std::function<void(runtime::Event)>;

  /// The servers are those behind the spec's Service, unless `address` names the only one.
  Prober(runtime::Manager& manager, const secrets::Spec& spec, Duration interval, OnServers onServers, OnEvent onEvent,
         std::optional<tlsprobe::Endpoint> address = std::nullopt);
  ~Prober();
  Prober(const Prober&) = delete;
  Prober& operator=(const Prober&) = delete;

  /// Call it with each new plan. It never calls a callback before it returns.
  void review(const secrets::Observation& observation, const rotation::Plan& plan);

private:
  class State;
  std::shared_ptr<State> state_;
};

} // namespace certkeeper::controllers
