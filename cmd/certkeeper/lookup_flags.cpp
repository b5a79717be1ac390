#include "lookup_flags.hpp"

#include "base/text.hpp"

namespace certkeeper::cmd {

FlagGroups LookupFlags::groups(FlagGroup own) {
  auto all = run.groups({.timeout = true});
  all.insert(all.begin(), std::move(own));
  return all;
}

Flag LookupFlags::argument() { return {"NAME", &name, "", "The certificate's Service, Secret or ServingCertificate"}; }

status::Query LookupFlags::query(FlagChecker& check, const std::string& ns) const {
  status::Query query{.ns = ns, .name = std::string(trim(name)), .given = run.certificate.settings};
  std::ignore = run.serving.resolve(check, ns, query.given);
  const auto& daemon = run.daemon;
  query.lease = {.ns = daemon.leaseNamespace,
                 .name = daemon.leaseName,
                 .expected = daemon.leaderElect,
                 .duration =
                     check.duration("lease-duration", daemon.leaseDuration, runtime::LeaseTiming().leaseDuration)};
  if (!kube::isDnsLabel(ns)) {
    check.require(fail("--namespace: {} is no namespace: use lower-case letters, digits and '-'", quote(ns)));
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
