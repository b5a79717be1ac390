#include "controllers/certmanager/cert_manager_controller.hpp"
#include "controllers/ingress/ingress_shim.hpp"
#include "controllers/services/service_certificates.hpp"
#include "operator_flags.hpp"
#include "pki/names.hpp"
#include "start.hpp"

namespace certkeeper::cmd {
namespace {

class OperatorCommand : public Command {
public:
  [[nodiscard]] Description describe() const override {
    return {"operator", "Manage many certificates, declared as ServingCertificates or by annotations on Services",
            R"(  # Every namespace
  certkeeper operator --leader-elect --listen :8080

  # One shard of a large cluster
  certkeeper operator --selector shard=a --leader-elect --lease-name certkeeper-a

  # In place of cert-manager
  certkeeper operator --controllers cert-manager --cluster-resource-namespace cert-manager

  # In place of EasyMile's certificate-controller
  certkeeper operator --controllers load-balancer --load-balancer-arn arn:aws:acm:REGION:ACCOUNT:certificate/ID)"};
  }

  FlagGroups flags() override {
    const FlagGroup certificates{"Certificates",
                                 {{"cluster-domain", &clusterDomain_, "DOMAIN",
                                   "The default for a ServingCertificate's spec.clusterDomain (default cluster.local)"},
                                  {"probe-interval", &probeInterval_, "TIME",
                                   "The time between probes of a ServingCertificate with spec.probe (default 60s)"},
                                  {"propagation-delay", &operator_.propagationDelay, "TIME",
                                   "How long a cert-manager Certificate's new CA is trusted before use (default 2m)"}}};
    // Only `rbac` uses these flags. The operator accepts them so that both commands can take the same arguments.
    const FlagGroup rights{{}, {{"probe", &mayProbe_}, {"refresh-mounts", &mayRefreshMounts_}}};
    return {operator_.group(), certificates, daemon_.group(), cluster_.group(false), rights};
  }

  Exit run() override {
    auto config = cluster_.load();
    FlagChecker check;
    auto options = operator_.resolve(check, daemon_, homeNamespace(config), true);
    options.manager.client = cluster_.clientOptions(check, 0);
    auto declared = options.certificates.value_or(controllers::CertificateOptions());
    declared.clusterDomain =
        clusterDomain_.empty() ? "" : check.take("cluster-domain", pki::normalizeDnsName(clusterDomain_));
    declared.probeInterval = check.duration("probe-interval", probeInterval_, controllers::defaultProbeInterval);
    if (!check.result()) {
      return usageError(check.result().error());
    }
    const auto apiServerCa = config ? config->authority : kube::Source();
    async::Loop loop;
    const auto started = startManager(loop, "operator", std::move(config), std::move(options.manager));
    if (!started) {
      return failure(started.error());
    }
    auto& manager = **started;
    auto& scope = manager.add<controllers::Scope>(std::move(options.scope));
    if (options.certificates) {
      manager.add<controllers::CertificateController>(scope, declared);
    }
    if (options.services) {
      manager.add<controllers::ServiceCertificates>(scope);
    }
    if (options.loadBalancer) {
      manager.add<controllers::LoadBalancers>(scope, *options.loadBalancer);
    }
    if (options.certManager) {
      auto& leases = manager.add<controllers::CertManagerLeases>(*options.certManager);
      manager.add<controllers::CertManagerController>(scope, leases, *options.certManager, apiServerCa);
      manager.add<controllers::IngressShim>(scope, leases);
    }
    loop.run(manager.serve());
    return Exit::Success;
  }

private:
  /// Returns the Pod's or the context's namespace. If neither names one, a single `--namespace` is used.
  [[nodiscard]] std::string homeNamespace(const Result<kube::Config>& config) const {
    const auto ns = cluster_.namespaceIn(config);
    const bool inPod = !kube::processEnvironment("KUBERNETES_SERVICE_HOST").empty();
    return ns == "default" && !inPod && operator_.namespaces.size() == 1 ? operator_.namespaces.front() : ns;
  }

  OperatorFlags operator_;
  DaemonFlags daemon_;
  ClusterFlags cluster_;
  std::string clusterDomain_;
  std::string probeInterval_;
  bool mayProbe_ = false;
  bool mayRefreshMounts_ = false;
};

} // namespace

std::unique_ptr<Command> operatorCommand() { return std::make_unique<OperatorCommand>(); }

} // namespace certkeeper::cmd
