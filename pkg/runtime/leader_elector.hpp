#pragma once

#include "async/loop.hpp"
#include "kube/client.hpp"
#include "metrics/registry.hpp"
#include "runtime/lease.hpp"

#include <functional>
#include <memory>
#include <string>

namespace certkeeper::runtime {

/// The host's name, which is the Pod's, and a random suffix.
[[nodiscard]] std::string uniqueIdentity();

struct ElectionOptions {
  std::string leaseNamespace;
  std::string leaseName;
  std::string identity = uniqueIdentity();
  /// Must pass `validate`.
  LeaseTiming timing;
};

/// Stands for election from construction on, together with any client-go candidates. A standby watches the Lease, and
/// so takes it as soon as it is released. A leader that cannot renew becomes a standby.
///
/// A lease fences nothing: guard each write with a resourceVersion all the same.
class LeaderElector {
public:
  /// `onChange` is called when `isLeader`, `leaderless` or `suspended` changes.
  LeaderElector(async::Loop& loop, kube::Client& client, metrics::Registry& registry, ElectionOptions options,
                std::function<void()> onChange);
  ~LeaderElector();
  LeaderElector(const LeaderElector&) = delete;
  LeaderElector& operator=(const LeaderElector&) = delete;

  /// Reads the clock, so it is right even in a process that has just been thawed.
  [[nodiscard]] bool isLeader() const;
  /// Nobody is known to hold the Lease, and our attempt to take it failed.
  [[nodiscard]] bool leaderless() const;
  /// The same, and the API server has refused each attempt for several terms. An election only saves work, so nothing
  /// should wait for it any longer.
  [[nodiscard]] bool suspended() const;

  /// Leaves the election for good, and frees the Lease if it is ours. Drain the workers first.
  Task<> release();

private:
  class State;
  std::shared_ptr<State> state_;
};

} // namespace certkeeper::runtime
