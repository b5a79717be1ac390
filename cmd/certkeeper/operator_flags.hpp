#pragma once

#include "api/certmanager/options.hpp"
#include "controllers/certificates/certificate_controller.hpp"
#include "controllers/services/load_balancers.hpp"
#include "flags.hpp"

namespace certkeeper::cmd {

/// The flags of `operator`, checked. A controller that is not wanted has no options.
struct OperatorOptions {
  controllers::ScopeOptions scope;
  std::optional<controllers::CertificateOptions> certificates;
  bool services = false;
  std::optional<controllers::LoadBalancerOptions> loadBalancer;
  std::optional<certmanager::Options> certManager;
  runtime::ManagerOptions manager;
};

/// The flags that `operator` has and `run` does not.
struct OperatorFlags {
  [[nodiscard]] FlagGroup group();
  /// Whether any flag that only the operator has is set.
  [[nodiscard]] bool given() const;
  [[nodiscard]] bool sharesCas() const;
  /// `home` is the namespace of the Lease and the settings, unless their flags name another. `rbac` needs no ARN.
  [[nodiscard]] OperatorOptions resolve(FlagChecker& check, const DaemonFlags& daemon, const std::string& home,
                                        bool needsArn) const;

  std::vector<std::string> controllers;
  std::vector<std::string> namespaces;
  std::string selector;
  std::string workers;
  std::string settings;
  std::string arn;
  std::string className;
  bool readNamespaceLabels = false;
  std::vector<std::string> publishCaFrom;
  bool clusterTrustBundles = false;
  std::string clusterResourceNamespace;
  /// `rbac` reads this flag as one of `run`, so it is not in `group`.
  std::string propagationDelay;
};

} // namespace certkeeper::cmd
