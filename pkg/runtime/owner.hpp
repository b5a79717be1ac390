#pragma once

#include "runtime/manager.hpp"
#include "runtime/workers.hpp"

/// `helm uninstall` deletes a Pod's roles before the Pod stops, so the Pod cannot clean up. An object that a role owns
/// is deleted with it by the garbage collector.
namespace certkeeper::runtime {

/// Returns the role called `name` that can own `dependent`: a Role in its namespace, or else a ClusterRole.
[[nodiscard]] kube::ObjectRef ownerRoleOf(const kube::ObjectRef& dependent, const std::string& name);

/// Reads that role, and returns an item for `metadata.ownerReferences`. If the role is missing or may not be read, it
/// logs a warning and returns null.
Task<kube::Reply<Json>> readOwnerReference(kube::Client& client, kube::ObjectRef dependent, std::string name);

/// Makes a Role the owner of the Lease whenever this replica comes to lead.
class LeaseOwnerWriter : public Controller {
public:
  LeaseOwnerWriter(Manager& manager, const ElectionOptions& election, std::string role);

  void leadershipChanged() override { queue_.add(lease_.name); }
  [[nodiscard]] bool alive() const override { return !workers_.stuck(); }
  [[nodiscard]] bool ready() const override { return true; }
  Task<> stop(Duration /*limit*/) override { return workers_.drain(0ms); }

private:
  Task<Outcome> reconcile();

  Manager& manager_;
  kube::ObjectRef lease_;
  std::string role_;
  WorkQueue queue_;
  Workers workers_;
};

} // namespace certkeeper::runtime
