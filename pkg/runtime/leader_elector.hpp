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

/// Joins the election when it is constructed, and is compatible with client-go. A standby watches the Lease, and
/// so takes it as soon as it is released. A leader that cannot renew becomes a standby.
///
/// A Lease does not fence writes, so each write still needs a resourceVersion.
class LeaderElector {
public:
  /// `onChange` is called when `isLeader`, `leaderless` or `suspended` changes.
  LeaderElector(async::Loop& loop, kube::Client& client, metrics::Registry& registry, ElectionOptions options,
                std::function<void()> onChange);
  ~LeaderElector();
  LeaderElector(const LeaderElector&) = delete;
  LeaderElector& operator=(const LeaderElector&) = delete;

  /// Reads the clock, so it is right even just after the process was frozen.
  [[nodiscard]] bool isLeader() const;
  /// Nobody is known to hold the Lease, and our attempt to take it failed.
  [[nodiscard]] bool leaderless() const;
  /// Like `leaderless`, and the API server has refused every attempt for several terms. The election only avoids
  /// duplicate work, so controllers then work without it.
  [[nodiscard]] bool suspended() const;

  /// Leaves the election for good, and frees the Lease if it is ours. Drain the workers first.
  Task<> release();

private:
  class State;
  std::shared_ptr<State> state_;
};

} // namespace certkeeper::runtime
