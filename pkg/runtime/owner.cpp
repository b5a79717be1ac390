#include "runtime/owner.hpp"

#include "base/log.hpp"

namespace certkeeper::runtime {

kube::ObjectRef ownerRoleOf(const kube::ObjectRef& dependent, const std::string& name) {
  const bool namespaced = dependent.resource.namespaced;
  const kube::Resource roles("rbac.authorization.k8s.io", "v1", namespaced ? "roles" : "clusterroles",
                             namespaced ? "Role" : "ClusterRole", namespaced);
  return {roles, dependent.ns, name};
}

Task<kube::Reply<Json>> readOwnerReference(kube::Client& client, kube::ObjectRef dependent, std::string name) {
  const auto ref = ownerRoleOf(dependent, name);
  const auto role = co_await client.get(ref);
  Json reference;
  if (role) {
    reference["apiVersion"] = ref.resource.apiVersion();
    reference["kind"] = ref.resource.kind;
    reference["name"] = name;
    reference["uid"] = kube::uidOf(*role);
  } else if (role.error().notFound() || role.error().forbidden()) {
    log::warning(fmt::format("{} will outlive an uninstall, since its owner cannot be read: correct --owner-role, or "
                             "grant the roles that `certkeeper rbac` prints",
                             dependent.text()),
                 {{"owner", ref.text()}, {"error", role.error().message}});
  } else {
    co_return role.error();
  }
  co_return reference;
}

LeaseOwnerWriter::LeaseOwnerWriter(Manager& manager, const ElectionOptions& election, std::string role)
    : manager_(manager), lease_(kube::resources::lease, election.leaseNamespace, election.leaseName),
      role_(std::move(role)),
      queue_(manager.loop(), manager.registry(), {.name = "lease-owner", .baseDelay = 1s, .maxDelay = 10min}),
      workers_(manager.loop(), queue_, 1, [this](const std::string&) { return reconcile(); }) {}

Task<Outcome> LeaseOwnerWriter::reconcile() {
  if (!manager_.leads()) {
    co_return Outcome::done();
  }
  auto reply = co_await readOwnerReference(manager_.client(), lease_, role_);
  if (reply && !reply->is_null()) {
    Json patch;
    patch["metadata"]["ownerReferences"].push_back(*reply);
    // A strategic merge keeps the other owners.
    reply = co_await manager_.client().patch(lease_, kube::PatchType::Strategic, patch);
  }
  if (!reply) {
    log::warning("cannot set the owner of the lease; retrying",
                 {{"lease", lease_.text()}, {"error", reply.error().message}});
    co_return Outcome::failed();
  }
  co_return Outcome::done();
}

} // namespace certkeeper::runtime
