#include "lookup_flags.hpp"

#include "base/text.hpp"

namespace certkeeper::cmd {

FlagGroups LookupFlags::groups(FlagGroup own) {
  auto all = run.groups({.timeout = true});
  all.insert(all.begin(), std::move(own));
  all.push_back({"cert-manager's Certificates",
                 {{"cluster-resource-namespace", &clusterResourceNamespace, "NAME",
                   "As the operator has it (default: what the Secret tells, or kube-system)"}}});
  return all;
}

Flag LookupFlags::argument() {
  return {"NAME", &name, "", "The certificate's Service, Secret, ServingCertificate or Certificate"};
}

status::Query LookupFlags::query(FlagChecker& check, const std::string& ns) const {
  status::Query query{.ns = ns, .name = std::string(trim(name)), .given = run.certificate.settings};
  std::ignore = run.serving.resolve(check, ns, query.given);
  const auto& daemon = run.daemon;
  query.lease = {.ns = daemon.leaseNamespace,
                 .name = daemon.leaseName,
                 .expected = daemon.leaderElect,
                 .duration =
                     check.duration("lease-duration", daemon.leaseDuration, runtime::LeaseTiming().leaseDuration)};
  const auto delay = parseDuration(query.given.propagationDelay);
  query.standIn = {clusterResourceNamespace, delay ? std::optional(*delay) : std::nullopt};
  const auto requireNamespace = [&check](std::string_view flag, const std::string& value) {
    if (!kube::isDnsLabel(value)) {
      check.require(fail("--{}: {} is no namespace: use lower-case letters, digits and '-'", flag, quote(value)));
    }
  };
  requireNamespace("namespace", ns);
  if (!clusterResourceNamespace.empty()) {
    requireNamespace("cluster-resource-namespace", clusterResourceNamespace);
  }
  if (!name.empty() && !kube::isDnsSubdomain(query.name)) {
    check.require(
        fail("{} is no name of a Service, a Secret or a ServingCertificate: give the name alone", quote(name)));
  }
  return query;
}

Exit LookupFlags::reportError(const Error& error, const std::string& ns) const {
  auto settings = run.certificate.settings;
  settings.service = settings.service.empty() ? "any" : settings.service;
  const auto alone = api::resolve(settings, ns);
  return alone ? failure(error) : usageError(alone.error());
}

} // namespace certkeeper::cmd
