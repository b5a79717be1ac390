#include "cli/status/stand_in.hpp"

#include "api/certmanager/status.hpp"
#include "api/certmanager/translate.hpp"
#include "base/text.hpp"
#include "reconcile/objects.hpp"
#include "runtime/lease.hpp"

#include <algorithm>

namespace certkeeper::status {
namespace {

using certmanager::Issuer;

CertificateConfig keptByOther(const certmanager::Certificate& certificate, const std::string& cause) {
  return {.notKept = fmt::format(
              "{} is not managed by certkeeper, because {}. Use `cmctl status certificate -n {} {}` or `cmctl renew`",
              certificate.ref().text(), cause, certificate.ns, certificate.name)};
}

/// The operator's flags, as far as this command's flags or the Secret tell them.
certmanager::Options optionsFor(const StandInQuery& query, const Issuer& issuer, const Json& secret) {
  certmanager::Options options;
  const auto stored = parseDuration(settingsOn(secret).value_or(api::Settings()).propagationDelay);
  options.propagationDelay = query.propagationDelay.value_or(stored ? *stored : options.propagationDelay);
  if (!query.clusterResourceNamespace.empty()) {
    options.clusterResourceNamespace = query.clusterResourceNamespace;
  } else if (const auto ca = caSecretOf(secret); ca && ca->name == issuer.secretName) {
    options.clusterResourceNamespace = ca->ns;
  }
  return options;
}

Result<CertificateConfig> translateWith(const certmanager::Certificate& certificate, const Issuer& issuer,
                                        const certmanager::Options& options) {
  if (issuer.type == Issuer::Type::Invalid) {
    return fail("{} is not renewed, because {} is not valid: {}", certificate.ref().text(), issuer.ref().text(),
                issuer.detail);
  }
  auto translation = certmanager::translate(certificate, options);
  const auto bound = translation ? certmanager::bindIssuer(translation->spec, issuer, options) : translation.error();
  if (!bound) {
    return fail("{} is not renewed: {}", certificate.ref().text(), bound.error().message);
  }
  CertificateConfig config{.spec = std::move(translation->spec),
                           .source = CertificateConfig::Source::Certificate,
                           .resource = certificate.name,
                           .annotations = certificate.annotations,
                           .renewalTime = certificate.status.renewalTime};
  if (auto token = certmanager::renewalToken(certificate); !token.empty()) {
    config.annotations[secrets::rotateLeafAnnotation] = std::move(token);
  }
  return config;
}

void addInjected(CertificateConfig& config, const CallerList& list, const Json& secret) {
  using Kind = certmanager::CaSource::Kind;
  auto& spec = config.spec;
  const certmanager::CaSource byCertificate{Kind::Certificate, spec.ns, config.resource};
  const certmanager::CaSource bySecret{Kind::Secret, spec.ns, spec.tlsSecret};
  const bool allowsInjection = certmanager::allowsDirectInjection(reconcile::readSecret(secret).content);
  for (const auto& caller : list.callers) {
    if (caller.caSource == byCertificate || (caller.caSource == bySecret && allowsInjection)) {
      spec.targets.push_back(caller.name);
    }
  }
  if (!list.unlisted.empty()) {
    config.unreadable =
        fmt::format("cannot tell which objects have its CA injected (cannot list {})", join(list.unlisted));
  }
}

/// Returns why the operator leaves this Certificate alone, if that can be told without its issuer.
std::string whyNotKept(const certmanager::Certificate& certificate, const Result<std::string>& lease,
                       const Json& secret) {
  if (lease && !lease->empty()) {
    return "cert-manager is running: it holds " + *lease;
  }
  if (certificate.issuerRef.isExternal()) {
    return "its issuer is an external one, of the API group " + quote(certificate.issuerRef.group);
  }
  if (!certificateNameOn(secret).empty() && !isManaged(secret)) {
    return "cert-manager issued its Secret, and no `certkeeper operator --controllers cert-manager` has taken that "
           "over";
  }
  return {};
}

} // namespace

std::string certificateNameOn(const Json& secret) {
  const auto& annotations = at(secret, {"metadata", "annotations"});
  const bool keptOtherwise = !stringAt(annotations, {secrets::certificateAnnotation}).empty() ||
                             !isNameless(settingsOn(secret).value_or(api::Settings()));
  auto name = stringAt(annotations, {"cert-manager.io/certificate-name"});
  return keptOtherwise || !kube::isDnsSubdomain(name) ? "" : name;
}

Task<Result<std::string>> findCertManagerLease(Reader& reader, StandInQuery query) {
  certmanager::Options options;
  if (!query.clusterResourceNamespace.empty()) {
    options.clusterResourceNamespace = query.clusterResourceNamespace;
  }
  Result<std::string> none = std::string();
  const auto namespaces = options.leaseNamespaces();
  for (const auto& ns : namespaces) {
    for (const auto* name : certmanager::leaseNames) {
      const kube::ObjectRef ref(kube::resources::lease, ns, name);
      const auto lease = co_await reader.get(ref);
      if (!lease) {
        none = fail("cannot read its Leases in {}", ns);
        continue;
      }
      const auto record = runtime::LeaseRecord::fromSpec(at(*lease, {"spec"}));
      const auto renewedAt = std::max(parseTime(record.renewTime).value_or(WallTime()), lastChangeOf(*lease));
      if (!record.holder.empty() && reader.createdAt() < renewedAt + record.duration) {
        co_return ref.text();
      }
    }
  }
  co_return none;
}

Task<> prefetchIssuers(Reader& reader, StandInQuery query, const std::vector<Json>& certificates) {
  if (certificates.empty()) {
    co_return;
  }
  std::set<kube::ObjectRef> refs;
  for (const auto& object : certificates) {
    if (const auto certificate = certmanager::readCertificate(object); !certificate.issuerRef.isExternal()) {
      refs.insert(certificate.issuer());
    }
  }
  co_await reader.prefetch(std::move(refs));
  co_await reader.callers();
  std::ignore = co_await findCertManagerLease(reader, query);
}

Task<Result<CertificateConfig>> describeCertificate(Reader& reader, StandInQuery query, const Json& certificate,
                                                    const Json& secret) {
  const auto parsed = certmanager::readCertificate(certificate);
  const auto lease = co_await findCertManagerLease(reader, query);
  if (const auto cause = whyNotKept(parsed, lease, secret); !cause.empty()) {
    co_return keptByOther(parsed, cause);
  }
  const auto ref = parsed.issuer();
  if (!kube::isDnsSubdomain(ref.name)) {
    co_return fail("{} is not renewed: spec.issuerRef.name is not a valid name: correct it", parsed.ref().text());
  }
  const auto object = co_await reader.get(ref);
  if (!object) {
    co_return fail("cannot tell how {} is issued: cannot read {}: {}", parsed.ref().text(), ref.text(),
                   object.error().message);
  }
  if (object->is_null()) {
    co_return fail("{} is not renewed, because {} does not exist: create it, or correct spec.issuerRef",
                   parsed.ref().text(), ref.text());
  }
  const auto issuer = certmanager::readIssuer(*object);
  if (issuer.type == Issuer::Type::Other) {
    co_return keptByOther(parsed, fmt::format("{} has the type {}, and certkeeper supports only selfSigned and ca",
                                              ref.text(), quote(issuer.detail)));
  }
  auto config = translateWith(parsed, issuer, optionsFor(query, issuer, secret));
  if (config) {
    const auto* callers = co_await reader.callers();
    addInjected(*config, *callers, secret);
    if (!lease) {
      config->notChecked.push_back(
          fmt::format("whether cert-manager is running and manages it instead ({})", lease.error().message));
    }
  }
  co_return config;
}

} // namespace certkeeper::status
