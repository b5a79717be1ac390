#include "cli/doctor/issuers.hpp"

#include "base/text.hpp"
#include "cli/doctor/evidence.hpp"
#include "cli/status/member_finder.hpp"

namespace certkeeper::doctor {
namespace {

/// A CA that certkeeper made has its Secret in its subject, which the leaf repeats.
std::optional<kube::ObjectRef> caSecretBehind(const Backend& backend) {
  if (!backend.mounts.secrets.empty() && backend.mounts.secrets.front().caSecret) {
    return backend.mounts.secrets.front().caSecret;
  }
  for (const auto& each : evidenceOf(backend)) {
    const auto parts = split(each.chain.front().issuerOwner(), '/');
    if (parts.size() == 2 && kube::isDnsLabel(parts[0]) && kube::isDnsSubdomain(parts[1])) {
      return kube::ObjectRef(kube::resources::secret, parts[0], parts[1]);
    }
  }
  return std::nullopt;
}

/// Returns nothing unless certkeeper keeps the Certificate that the hook is injected from.
Task<std::optional<status::Inspection>> inspectSource(async::Loop& loop, status::Reader& reader, const Hook& hook) {
  using Kind = certmanager::CaSource::Kind;
  const auto& source = hook.caSource;
  if (source.kind != Kind::Certificate && source.kind != Kind::Secret) {
    co_return std::nullopt;
  }
  status::Query query{.ns = source.ns};
  (source.kind == Kind::Certificate ? query.certificate : query.given.tlsSecret) = source.name;
  auto inspection = co_await status::inspect(loop, reader, query);
  if (!inspection || inspection->config.declarer() != status::Declarer::Certificate ||
      inspection->observation.facts.tls.owner != rotation::Owner::Us) {
    co_return std::nullopt;
  }
  co_return std::move(*inspection);
}

/// Our label stays on a Secret that cert-manager has taken back.
Task<> correctOwner(status::Reader& reader, std::string ns, MountedSecret& secret) {
  const status::Query query{.ns = ns, .given = {.tlsSecret = secret.name}};
  const auto config = co_await status::findCertificate(reader, query);
  if (config) {
    secret.owner = ownerOfCertificate(ns, secret.certificate, config->notKept.empty());
  }
}

} // namespace

Task<> addIssuers(async::Loop& loop, kube::Client& client, std::set<Destination> destinations, Survey& survey) {
  status::Reader reader(client, loop.now());
  status::MemberFinder finder(loop, reader, status::Query());
  std::map<Destination, kube::ObjectRef> injectedCas;
  for (auto& hook : survey.hooks) {
    if (!destinations.contains(hook.destination)) {
      continue;
    }
    const auto source = co_await inspectSource(loop, reader, hook);
    if (source) {
      const auto& spec = source->config.spec;
      hook.bundleOwner = ownerOfCertificate(spec.ns, source->config.resource, true);
      hook.injected.emplace();
      for (const auto& root : source->plan.bundle) {
        hook.injected->push_back(source->observation.roots.at(root));
      }
      injectedCas[hook.destination] = reconcile::caSecretRef(spec);
    }
  }
  for (const auto& destination : destinations) {
    auto& backend = survey.backends.at(destination);
    bool underIssuer = injectedCas.contains(destination);
    for (auto& secret : backend.mounts.secrets) {
      if (!secret.certificate.empty() && secret.caSecret) {
        co_await correctOwner(reader, destination.ns, secret);
        underIssuer = true;
      }
    }
    auto caSecret = caSecretBehind(backend);
    if (!caSecret && injectedCas.contains(destination)) {
      caSecret = injectedCas.at(destination);
    }
    if (caSecret) {
      const auto ns = destination.isService() ? destination.ns : caSecret->ns;
      const auto sharing = co_await finder.find(*caSecret, ns, underIssuer);
      backend.sharedCa = sharing.ca;
    }
  }
}

} // namespace certkeeper::doctor
