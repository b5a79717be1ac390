#include "operator_flags.hpp"

#include "base/text.hpp"

#include <algorithm>

namespace certkeeper::cmd {
namespace {

/// Falls back on an environment variable, for users who migrate from EasyMile's controller.
std::string flagOr(const std::string& flag, const std::string& variable) {
  return std::string(trim(flag.empty() ? kube::processEnvironment(variable) : flag));
}

/// Only `in` and `notin` may follow a word after a space.
bool hasStrayWord(const std::string& selector) {
  const auto words = split(selector, ' ');
  return std::ranges::adjacent_find(words, [](const std::string& left, const std::string& right) {
           const auto next = right.substr(0, right.find('('));
           return std::isalnum(static_cast<unsigned char>(left.back())) != 0 &&
                  std::isalnum(static_cast<unsigned char>(right.front())) != 0 && next != "in" && next != "notin";
         }) != words.end();
}

/// Catches only obvious mistakes. The API server validates the selector fully.
bool looksLikeSelector(const std::string& text) {
  const auto allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("-_./=!,()<> ").find(static_cast<char>(c)) != std::string_view::npos;
  };
  return std::ranges::all_of(text, allowed) && std::ranges::count(text, '(') == std::ranges::count(text, ')') &&
         !text.starts_with('=') && !text.starts_with(',') && !text.ends_with(',') &&
         text.find("===") == std::string::npos && !hasStrayWord(text);
}

std::vector<std::string> namespacesIn(const std::vector<std::string>& values, std::string_view flag,
                                      FlagChecker& check) {
  std::vector<std::string> namespaces;
  for (const auto& ns : split(join(values), ',')) {
    if (!kube::isDnsLabel(ns)) {
      check.require(fail("--{}: {} is not a valid namespace: use lower-case letters, digits and '-'", flag, quote(ns)));
    } else if (std::ranges::count(namespaces, ns) == 0) {
      namespaces.push_back(ns);
    }
  }
  return namespaces;
}

controllers::CertificateOptions resolveSharing(const OperatorFlags& flags, FlagChecker& check,
                                               const controllers::ScopeOptions& scope) {
  controllers::CertificateOptions options;
  options.publish = {namespacesIn(flags.publishCaFrom, "publish-ca-from", check), flags.clusterTrustBundles};
  options.readsNamespaces = flags.readNamespaceLabels || !options.publish.from.empty();
  if (flags.clusterTrustBundles && options.publish.from.empty()) {
    check.require(
        fail("--cluster-trust-bundles: requires --publish-ca-from, the namespaces whose certificates may write them"));
  }
  for (const auto& ns : options.publish.from) {
    if (!scope.covers(ns)) {
      check.require(fail("--publish-ca-from: this operator does not serve {}: add it to --namespace", ns));
    }
  }
  return options;
}

controllers::ScopeOptions resolveScope(const OperatorFlags& flags, FlagChecker& check, const std::string& home) {
  controllers::ScopeOptions scope{.namespaces = namespacesIn(flags.namespaces, "namespace", check),
                                  .selector = std::string(trim(flags.selector)),
                                  .workers = check.count("workers", flags.workers, 8)};
  if (!looksLikeSelector(scope.selector)) {
    check.require(
        fail("--selector: {} is not a label selector, such as shard=a or 'shard in (a,b)'", quote(flags.selector)));
  }
  if (!flags.settings.empty()) {
    const auto [ns, name] = check.take("settings", parseNamespacedName(flags.settings, "ConfigMap"));
    scope.settings.emplace(kube::resources::configMap, ns.empty() ? home : ns, name);
  }
  return scope;
}

certmanager::Options resolveCertManager(const OperatorFlags& flags, FlagChecker& check) {
  certmanager::Options options;
  if (const auto ns = trim(flags.clusterResourceNamespace); kube::isDnsLabel(ns)) {
    options.clusterResourceNamespace = ns;
  } else if (!ns.empty()) {
    check.require(
        fail("--cluster-resource-namespace: {} is not a valid namespace: use lower-case letters, digits and '-'",
             quote(ns)));
  }
  if (!flags.propagationDelay.empty()) {
    options.propagationDelay = check.take("propagation-delay", parseDuration(flags.propagationDelay));
  }
  return options;
}

} // namespace

FlagGroup OperatorFlags::group() {
  return {
      "Operator",
      {{.name = "controllers",
        .target = &controllers,
        .placeholder = "NAMES",
        .help = "The controllers to run: certificates, services, load-balancer, cert-manager\n(default: certificates, "
                "services, and load-balancer if an ARN is given)",
        .choices = "certificates services load-balancer cert-manager"},
       {"namespace", &namespaces, "NAME", "Serve only this namespace (repeatable; default all)", 'n'},
       {"selector", &selector, "LABELS", "Serve only the certificates and Services with these labels", 'l'},
       {"workers", &workers, "N", "Objects that each controller works on at once (default 8)"},
       {"settings", &settings, "[NS/]NAME", "A ConfigMap of settings that apply without a restart"},
       {"read-namespace-labels", &readNamespaceLabels, "", "Let a CA be shared with namespaces by their labels"},
       {"publish-ca-from", &publishCaFrom, "NAME",
        "Let this namespace's certificates put their CA in any namespace (repeatable)"},
       {"cluster-trust-bundles", &clusterTrustBundles, "",
        "Let those certificates put their CA in a ClusterTrustBundle too"},
       {"load-balancer-arn", &arn, "ARN",
        "The AWS certificate to set on the Services that --class selects\n(or set CERTIFICATE_CONTROLLER_CERT_ARN)"},
       {"class", &className, "NAME",
        "Set that ARN on Services whose annotation certkeeper.dev/class has this value\n(default "
        "certificate-controller; or set CERTIFICATE_CONTROLLER_CLASS)"},
       {"cluster-resource-namespace", &clusterResourceNamespace, "NAME",
        "Where the Secrets of ClusterIssuers are (default kube-system)"}}};
}

bool OperatorFlags::sharesCas() const { return readNamespaceLabels || !publishCaFrom.empty() || clusterTrustBundles; }

bool OperatorFlags::given() const {
  return !controllers.empty() || sharesCas() || namespaces.size() > 1 ||
         !(selector + workers + settings + arn + className + clusterResourceNamespace).empty();
}

OperatorOptions OperatorFlags::resolve(FlagChecker& check, const DaemonFlags& daemon, const std::string& home,
                                       bool needsArn) const {
  OperatorOptions options{.scope = resolveScope(*this, check, home),
                          .manager = daemon.resolve(check, home, "certkeeper-operator")};
  options.scope.resync = daemon.resyncPeriod(check);
  const auto arns = flagOr(arn, "CERTIFICATE_CONTROLLER_CERT_ARN");
  auto wanted = split(join(controllers), ',');
  if (wanted.empty()) {
    wanted = split(arns.empty() ? "certificates,services" : "certificates,services,load-balancer", ',');
  }
  for (const auto& name : wanted) {
    if (name == "certificates") {
      options.certificates = resolveSharing(*this, check, options.scope);
    } else if (name == "services") {
      options.services = true;
    } else if (name == "load-balancer") {
      options.loadBalancer.emplace();
    } else if (name == "cert-manager") {
      options.certManager = resolveCertManager(*this, check);
    } else {
      check.require(
          fail("--controllers: {} is not one of certificates, services, load-balancer or cert-manager", quote(name)));
    }
  }
  if (!options.certManager && !(clusterResourceNamespace + propagationDelay).empty()) {
    check.require(
        fail("--{} applies only to cert-manager's Certificates: add cert-manager to --controllers, or drop it",
             propagationDelay.empty() ? "cluster-resource-namespace" : "propagation-delay"));
  }
  if (!options.certificates && sharesCas()) {
    check.require(fail("--read-namespace-labels, --publish-ca-from and --cluster-trust-bundles apply only to "
                       "ServingCertificates: add certificates to --controllers, or drop them"));
  }
  if (options.loadBalancer && needsArn) {
    if (arns.empty()) {
      check.require(
          fail("--load-balancer-arn: the load-balancer controller needs it, or CERTIFICATE_CONTROLLER_CERT_ARN"));
    }
    options.loadBalancer->arn =
        check.take(arn.empty() ? "load-balancer-arn (from CERTIFICATE_CONTROLLER_CERT_ARN)" : "load-balancer-arn",
                   controllers::parseArns(arns));
    if (auto name = flagOr(className, "CERTIFICATE_CONTROLLER_CLASS"); !name.empty()) {
      options.loadBalancer->className = std::move(name);
    }
  }
  return options;
}

} // namespace certkeeper::cmd
