#include "lookup_flags.hpp"

#include "base/text.hpp"
#include "cli/status/listing.hpp"

namespace certkeeper::cmd {

FlagGroups LookupFlags::groups(FlagGroup own, bool allNamespacesInEnvironment) {
  auto all = run.groups({.timeout = true});
  FlagGroup many{"Many certificates",
                 {{.name = "all-namespaces",
                   .target = &allNamespaces,
                   .help = "The certificates of every namespace",
                   .letter = 'A',
                   .inEnvironment = allNamespacesInEnvironment},
                  // CERTKEEPER_SELECTOR is the operator's, and is set in the Pod where these commands are often run.
                  {.name = "selector",
                   .target = &selector,
                   .placeholder = "LABELS",
                   .help = "Only certificates with these labels, such as team=shop",
                   .letter = 'l',
                   .inEnvironment = false}}};
  all.insert(all.begin(), {std::move(own), std::move(many)});
  all.push_back({"cert-manager's Certificates",
                 {{"cluster-resource-namespace", &clusterResourceNamespace, "NAME",
                   "The namespace of ClusterIssuers' Secrets, as given to the operator\n(default: the one recorded in "
                   "the TLS Secret, or kube-system)"}}});
  return all;
}

Flag LookupFlags::argument() {
  return {"NAME", &name, "", "A Service, Secret, ServingCertificate or Certificate, as NAME or KIND/NAME"};
}

status::Query LookupFlags::query(FlagChecker& check, const std::string& ns) const {
  status::Query query{.ns = ns, .given = run.certificate.settings};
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
      check.require(
          fail("--{}: {} is not a valid namespace name: use lower-case letters, digits and '-'", flag, quote(value)));
    }
  };
  requireNamespace("namespace", ns);
  if (!clusterResourceNamespace.empty()) {
    requireNamespace("cluster-resource-namespace", clusterResourceNamespace);
  }
  if (!name.empty()) {
    const auto object = status::parseObjectName(name);
    check.require(object ? Result<>() : object.error());
    query.name = object ? object->name : name;
    query.kind = object ? object->kind : status::ObjectKind::Any;
  }
  if (query.namesAnything() && selectsMany()) {
    check.require(fail("{} cannot be combined with the name of a certificate: leave out one of them{}",
                       allNamespaces ? "--all-namespaces" : "--selector",
                       allNamespaces ? ", and give a single certificate's namespace with -n" : ""));
  }
  query.ns = allNamespaces ? "" : ns;
  return query;
}

kube::LabelSelector LookupFlags::labelSelector(FlagChecker& check) const {
  if (trim(selector).empty()) {
    check.require(fail("--selector: it is empty; give labels such as team=shop, or leave the flag out"));
  }
  return selector == notGiven ? kube::LabelSelector() : check.take("selector", kube::parseLabelSelector(selector));
}

std::string LookupFlags::nothingFound(const std::string& ns) const {
  return fmt::format("no certificate that certkeeper manages in {}{}", status::describeScope(ns),
                     selector == notGiven ? "" : " with the labels " + quote(selector));
}

Exit LookupFlags::reportError(const Error& error, const std::string& ns) const {
  auto settings = run.certificate.settings;
  settings.service = settings.service.empty() ? "any" : settings.service;
  const auto alone = api::resolve(settings, ns);
  return alone ? failure(error) : usageError(alone.error());
}

} // namespace certkeeper::cmd
