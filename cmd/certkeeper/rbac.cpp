#include "api/certmanager/resources.hpp"
#include "api/serving_certificate.hpp"
#include "base/text.hpp"
#include "controllers/ingress/translation.hpp"
#include "encoding/yaml.hpp"
#include "operator_flags.hpp"
#include "rbac/roles.hpp"
#include "run_flags.hpp"
#include "runtime/owner.hpp"

namespace certkeeper::cmd {
namespace {

void allowOwning(rbac::Roles& roles, const kube::ObjectRef& dependent, const std::string& ownerRole) {
  if (!ownerRole.empty()) {
    roles.allow(runtime::ownerRoleOf(dependent, ownerRole), {"get"});
    // Some clusters, such as OpenShift, let only those who may delete an object set its owner.
    roles.allow(dependent, {"delete"});
  }
}

void allowManager(rbac::Roles& roles, const runtime::ManagerOptions& options) {
  if (const auto& election = options.election) {
    const kube::ObjectRef lease(kube::resources::lease, election->leaseNamespace, election->leaseName);
    roles.allow(lease, {"get", "list", "watch", "create", "patch"});
    allowOwning(roles, lease, options.ownerRole);
  }
}

void allowServing(rbac::Roles& roles, const ServingOptions& options, const secrets::Spec& spec,
                  const std::string& ownerRole) {
  const auto allowFindingServers = [&roles](const kube::ObjectRef& service) {
    roles.allow(service, {"get"});
    roles.allowAll(kube::resources::endpointSlice, service.ns, {"list"});
  };
  if (spec.probe && !options.serverAddress) {
    allowFindingServers({kube::resources::service, spec.ns, spec.service});
  }
  if (const auto& request = options.probeRequest) {
    roles.allowAll(request->resource, request->resource.namespaced ? request->ns : "", {"create"});
  }
  for (const auto& configuration : options.manifest.configurations) {
    roles.allow(configuration.name.ref(), {"create"});
    if (options.unregisterOnExit) {
      roles.allow(configuration.name.ref(), {"delete"});
      allowOwning(roles, configuration.name.ref(), ownerRole);
    }
    for (const auto& destination : controllers::servedDestinations(configuration, spec)) {
      if (destination.isService()) {
        allowFindingServers({kube::resources::service, destination.ns, destination.service});
      }
    }
  }
}

void allowRefreshingMounts(rbac::Roles& roles, const std::string& ns) {
  roles.allowAll(kube::resources::pod, ns, {"list", "patch"});
}

rbac::Roles rolesOfRun(const RunOptions& options) {
  const auto& spec = options.certificate.spec;
  rbac::Roles roles;
  // A Secret is created by server-side apply, the one way to create that a role can limit by name.
  const rbac::Verbs readWrite{"get", "list", "watch", "create", "patch"};
  roles.allow(reconcile::secretRef(spec, spec.tlsSecret), readWrite);
  roles.allow(reconcile::secretRef(spec, spec.caSecret),
              spec.externalCa ? rbac::Verbs{"get", "list", "watch"} : readWrite);
  for (const auto& name : spec.extras->formats.passwordSecrets()) {
    roles.allow(reconcile::secretRef(spec, name), {"get", "list", "watch"});
  }
  for (const auto& target : spec.targets) {
    roles.allow(target.ref(), {"get", "list", "watch", "patch"});
  }
  for (const auto& workload : options.certificate.delivery.restart) {
    roles.allow(workload, {"get", "patch"});
  }
  if (options.certificate.refreshMounts) {
    allowRefreshingMounts(roles, spec.ns);
  }
  roles.allowAll(kube::resources::event, spec.ns, {"create", "patch"});
  allowServing(roles, options.serving, spec, options.manager.ownerRole);
  allowManager(roles, options.manager);
  return roles;
}

void allowSharingCas(rbac::Roles& roles, const controllers::CertificateOptions& options, const std::string& ns) {
  if (options.readsNamespaces) {
    roles.allowAll(kube::resources::namespaces, "", {"list", "watch"});
  }
  if (!options.publish.from.empty()) {
    roles.allowAll(kube::resources::configMap, ns, {"create", "delete"});
  }
  if (options.publish.clusterTrustBundles) {
    roles.allowAll(targets::clusterTrustBundles, "", {"get", "list", "watch", "create", "patch", "delete"});
  }
}

void allowOperatorIn(rbac::Roles& roles, const OperatorOptions& options, const std::string& ns, bool probes) {
  using api::servingCertificates;
  const rbac::Verbs readAndPatch{"get", "list", "watch", "patch"};
  if (options.certificates) {
    roles.allowAll(kube::resources::secret, ns, {"get", "list", "watch", "create", "patch"});
    roles.allowAll(servingCertificates, ns, readAndPatch);
    roles.allowAll(servingCertificates, ns, {"patch"}, "status");
    for (const auto& kind : targets::kinds()) {
      if (!kind.optional) {
        roles.allowAll(kind.resource, ns, readAndPatch);
      }
    }
    allowSharingCas(roles, *options.certificates, ns);
  }
  if (options.certificates && probes) {
    roles.allowAll(kube::resources::endpointSlice, ns, {"list"});
    roles.allowAll(kube::resources::service, ns, {"get"});
  }
  if (options.services) {
    roles.allowAll(kube::resources::service, ns, {"get", "list", "watch"});
    roles.allowAll(servingCertificates, ns, {"get", "list", "watch", "create", "patch", "delete"});
  }
  if (options.loadBalancer) {
    roles.allowAll(kube::resources::service, ns, {"list", "watch", "patch"});
  }
  roles.allowAll(kube::resources::event, ns, {"create", "patch"});
}

void allowStandingIn(rbac::Roles& roles, const controllers::ScopeOptions& scope, const certmanager::Options& options) {
  const rbac::Verbs follow{"list", "watch"};
  for (const auto& ns : scope.watchedNamespaces()) {
    roles.allowAll(kube::resources::secret, ns, {"get", "list", "watch", "create", "patch"});
    // Only the Certificates of Ingresses are created, patched and deleted.
    roles.allowAll(certmanager::certificates, ns, {"get", "list", "watch", "create", "patch", "delete"});
    roles.allowAll(certmanager::certificates, ns, {"patch"}, "status");
    roles.allowAll(controllers::ingress::ingresses, ns, follow);
    for (const auto* issuers : {&certmanager::issuers, &certmanager::clusterIssuers}) {
      roles.allowAll(*issuers, ns, follow);
      roles.allowAll(*issuers, ns, {"patch"}, "status");
    }
  }
  for (const auto& kind : targets::kinds()) {
    if (kind.callsServer) {
      roles.allowAll(kind.resource, "", {"get", "list", "watch", "patch"});
    }
  }
  // A ClusterRole also works where kube-system is read-only, and outlives cert-manager's namespace.
  for (const auto& ns : options.leaseNamespaces()) {
    for (const auto* name : certmanager::leaseNames) {
      roles.allow({kube::resources::lease, scope.namespaces.empty() ? "" : ns, name}, follow);
    }
  }
}

rbac::Roles rolesOfOperator(const OperatorOptions& options, const RunFlags& optIns) {
  rbac::Roles roles;
  for (const auto& ns : options.scope.watchedNamespaces()) {
    allowOperatorIn(roles, options, ns, optIns.serving.probe);
    if (options.certificates && optIns.certificate.settings.refreshMounts) {
      allowRefreshingMounts(roles, ns);
    }
  }
  if (options.certManager) {
    allowStandingIn(roles, options.scope, *options.certManager);
  }
  if (const auto& settings = options.scope.settings) {
    roles.allow(*settings, {"list", "watch"});
    roles.allowAll(kube::resources::event, settings->ns, {"create", "patch"});
  }
  allowManager(roles, options.manager);
  return roles;
}

rbac::Roles rolesOfDoctor() {
  rbac::Roles roles;
  for (const auto& kind : targets::kinds()) {
    if (kind.callsServer) {
      roles.allowAll(kind.resource, "", {"list"});
    }
  }
  roles.allowAll(kube::resources::service, "", {"get"});
  roles.allowAll(kube::resources::endpointSlice, "", {"list"});
  roles.allowAll(kube::resources::pod, "", {"list"});
  roles.allowAll(kube::resources::secret, "", {"get"});
  return roles;
}

class RbacCommand : public Command {
public:
  [[nodiscard]] Description describe() const override {
    return {"rbac", "Print the least-privilege RBAC roles for a set of flags; needs no cluster",
            R"(  certkeeper rbac --service-account certkeeper -n my-system --service my-webhook \
    --inject validatingwebhookconfiguration/my-webhook | kubectl apply -f -

  certkeeper rbac operator --service-account certkeeper-system/certkeeper --leader-elect

  certkeeper rbac doctor --service-account monitoring/doctor)"};
  }

  std::optional<Flag> argument() override {
    return Flag{.name = "COMMAND",
                .target = &command_,
                .help = "run (default), ensure, operator or doctor",
                .choices = "run ensure operator doctor"};
  }

  FlagGroups flags() override {
    auto groups = run_.groups({.delivery = true, .daemon = true});
    // The operator has its own --namespace, which can be repeated. That one is used for `run` too.
    std::erase_if(groups.back().flags, [](const Flag& flag) { return flag.name == "namespace"; });
    groups.push_back(operator_.group());
    groups.insert(
        groups.begin(),
        {"Account", {{"service-account", &account_, "[NS/]NAME", "The account that gets the roles (required)"}}});
    return groups;
  }

  Exit run() override {
    const bool forOperator = command_ == "operator" || (command_.empty() && operator_.given());
    if (!forOperator && !command_.empty() && command_ != "run" && command_ != "ensure" && command_ != "doctor") {
      return usageError(fail("rbac: {} is not one of run, ensure, operator or doctor", quote(command_)));
    }
    if (account_.empty()) {
      return usageError(fail("--service-account is required: name the account that gets the roles"));
    }
    const auto account = parseNamespacedName(account_, "ServiceAccount");
    if (!account) {
      return usageError(fail("--service-account: {}", account.error().message));
    }
    auto [home, name] = *account;
    // In a Pod, the default namespace is that of the ServiceAccount.
    run_.cluster.ns = operator_.namespaces.empty() ? home : operator_.namespaces.back();
    const auto ns = run_.cluster.namespaceIn(run_.cluster.load());
    home = home.empty() ? ns : home;
    Result<std::vector<Json>> manifests = rolesOfDoctor().manifests(home, name, "doctor");
    if (command_ != "doctor") {
      manifests = forOperator ? operatorManifests(home, name) : runManifests(ns, home, name);
    }
    if (!manifests) {
      return usageError(manifests.error());
    }
    for (const auto& object : *manifests) {
      fmt::print("---\n{}", dumpYaml(object));
    }
    return Exit::Success;
  }

private:
  [[nodiscard]] Result<std::vector<Json>> runManifests(const std::string& ns, const std::string& home,
                                                       const std::string& account) const {
    auto options = run_.resolve(ns);
    if (!options) {
      return options.error();
    }
    if (command_ == "ensure") {
      options->manager.election.reset();
    }
    return rolesOfRun(*options).manifests(home, account, options->certificate.spec.tlsSecret);
  }

  [[nodiscard]] Result<std::vector<Json>> operatorManifests(const std::string& home, const std::string& account) const {
    FlagChecker check;
    const auto options = operator_.resolve(check, run_.daemon, home, false);
    if (!check.result()) {
      return check.result().error();
    }
    return rolesOfOperator(options, run_).manifests(home, account, "operator");
  }

  std::string command_;
  std::string account_;
  RunFlags run_;
  OperatorFlags operator_;
};

} // namespace

std::unique_ptr<Command> rbacCommand() { return std::make_unique<RbacCommand>(); }

} // namespace certkeeper::cmd
