#include "controllers/services/service_certificates.hpp"

#include "api/serving_certificate.hpp"
#include "base/text.hpp"
#include "controllers/services/service_query.hpp"

namespace certkeeper::controllers {
namespace {

using api::forServiceLabel;
using api::tlsSecretAnnotation;

std::set<std::string> wordsOf(std::string selector) {
  std::ranges::replace_if(
      selector, [](char c) { return std::string_view(",=!()<>").find(c) != std::string_view::npos; }, ' ');
  const auto words = split(selector, ' ');
  return {words.begin(), words.end()};
}

runtime::Query madeForServices(const Scope& scope) {
  runtime::Query query(api::servingCertificates);
  const auto& selector = scope.options().selector;
  query.selection.labelSelector = fmt::format("{}=true{}{}", forServiceLabel, selector.empty() ? "" : ",", selector);
  query.selection.skipKeys = {"managedFields", "status"};
  return query;
}

} // namespace

ServiceCertificates::ServiceCertificates(runtime::Manager& manager, Scope& scope)
    : QueuedController(manager, scope, "services"), selectorWords_(wordsOf(scope.options().selector)),
      services_(
          manager, scope, serviceQuery(scope), [this](const Json& object) { return readService(object); },
          [this](const std::string& key, const CertificateSpec*, const CertificateSpec*) { wake(key); },
          [this] { startIfSynced(); }),
      certificates_(
          manager, scope, madeForServices(scope), [this](const Json& object) { return readCertificate(object); },
          [this](const std::string& key, const Certificate*, const Certificate*) { wake(key); },
          [this] {
            warnIfCrdIsMissing(certificates_.unknownResource());
            startIfSynced();
          }) {}

std::map<std::string, std::string> ServiceCertificates::selectedLabels(const Json& object) const {
  std::map<std::string, std::string> labels;
  for (const auto& [key, value] : membersAt(object, {"metadata", "labels"})) {
    if (selectorWords_.contains(key)) {
      labels.emplace(key, stringAt(value));
    }
  }
  return labels;
}

std::optional<ServiceCertificates::CertificateSpec> ServiceCertificates::readService(const Json& service) const {
  const auto tlsSecret = boundedText(stringAt(service, {"metadata", "annotations", tlsSecretAnnotation}));
  // A Service that is being deleted waits for its dependents, so it must not get a new one.
  if (tlsSecret.empty() || !at(service, {"metadata", "deletionTimestamp"}).is_null()) {
    return std::nullopt;
  }
  return CertificateSpec{kube::uidOf(service), kube::nameOf(service), tlsSecret, selectedLabels(service)};
}

std::optional<ServiceCertificates::Certificate> ServiceCertificates::readCertificate(const Json& object) const {
  const auto name = kube::nameOf(object);
  const auto service = stringAt(object, {"spec", "service"});
  const auto& owners = itemsAt(object, {"metadata", "ownerReferences"});
  const auto owner = std::ranges::find_if(owners, [&name](const Json& each) {
    return stringAt(each, {"kind"}) == kube::resources::service.kind && stringAt(each, {"name"}) == name &&
           boolAt(each, {"controller"});
  });
  // A restore drops the owners and keeps our label. One that a user wrote has no such label.
  const bool restored =
      owners.empty() && service == name && stringAt(object, {"metadata", "labels", forServiceLabel}) == "true";
  if (owner == owners.end() && !restored) {
    return std::nullopt;
  }
  return Certificate{kube::uidOf(object),
                     kube::resourceVersionOf(object),
                     {restored ? "" : boundedText(stringAt(*owner, {"uid"})), boundedText(service),
                      boundedText(stringAt(object, {"spec", "tlsSecret"})), selectedLabels(object)},
                     !at(object, {"metadata", "deletionTimestamp"}).is_null()};
}

/// Returns a new object, or a merge patch that leaves the rest of the spec to the user.
Json ServiceCertificates::manifest(const CertificateSpec& spec, const Certificate* existing) {
  Json object;
  auto& metadata = object["metadata"];
  if (existing != nullptr) {
    metadata["resourceVersion"] = existing->resourceVersion;
    for (const auto& [key, value] : existing->spec.labels) {
      metadata["labels"][key] = nullptr;
    }
  }
  for (const auto& [key, value] : spec.labels) {
    metadata["labels"][key] = value;
  }
  metadata["labels"][forServiceLabel] = "true";
  if (existing == nullptr || existing->spec.serviceUid != spec.serviceUid) {
    metadata["ownerReferences"].push_back({{"apiVersion", "v1"},
                                           {"kind", "Service"},
                                           {"name", spec.service},
                                           {"uid", spec.serviceUid},
                                           {"controller", true}});
  }
  object["spec"] = {{"service", spec.service}, {"tlsSecret", spec.tlsSecret}};
  return object;
}

void ServiceCertificates::wakeAll() {
  services_.forEach([this](const std::string& key, const CertificateSpec&) { wake(key); });
  certificates_.forEach([this](const std::string& key, const Certificate&) { wake(key); });
}

Task<kube::Reply<>> ServiceCertificates::createOrUpdate(kube::ObjectRef ref, CertificateSpec spec,
                                                        std::optional<Certificate> existing) {
  auto& client = manager().client();
  if (!kube::isDnsSubdomain(spec.tlsSecret)) {
    co_return kube::ApiError(
        kube::ApiError::Kind::Status,
        fmt::format("{} cannot be its spec.tlsSecret: give a Secret's name, of lower-case letters, digits, '-' and '.'",
                    quote(spec.tlsSecret)));
  }
  if (!existing) {
    // Our cache lacks objects that a user wrote, and ours that have the labels of another operator's selector.
    const auto live = co_await client.get(ref);
    if (!live && !live.error().notFound()) {
      co_return live.error();
    }
    existing = live ? readCertificate(*live) : std::nullopt;
    if (live && !existing) {
      co_return kube::ApiError(kube::ApiError::Kind::Status,
                               "it exists, and this Service does not own it: delete it, or remove the annotation");
    }
  }
  auto call = existing ? client.patch(ref, kube::PatchType::Merge, manifest(spec, &*existing))
                       : client.createNamed(ref, manifest(spec, nullptr));
  const auto reply = co_await std::move(call);
  if (!reply) {
    co_return reply.error();
  }
  log::info(existing ? "updated a ServingCertificate" : "created a ServingCertificate",
            {{"name", runtime::objectKey(ref.ns, ref.name)}, {"reason", "ServiceAnnotated"}});
  certificates_.in(ref.ns).put(*reply);
  co_return kube::Reply<>();
}

Task<kube::Reply<>> ServiceCertificates::removeIfUnwanted(kube::ObjectRef ref, Certificate existing) {
  // Read the Service live: it may only have left our selector, or our cache may be stale.
  const kube::ObjectRef serviceRef(kube::resources::service, ref.ns, ref.name);
  const auto service = co_await manager().client().get(serviceRef);
  if (service && readService(*service)) {
    co_return kube::Reply<>();
  }
  if (!service && !service.error().notFound()) {
    co_return service.error();
  }
  kube::RemoveOptions options;
  options.uid = existing.uid;
  options.resourceVersion = existing.resourceVersion;
  const auto removed = co_await manager().client().remove(ref, options);
  if (removed) {
    log::info("deleted a ServingCertificate", {{"name", runtime::objectKey(ref.ns, ref.name)},
                                               {"reason", service ? "AnnotationRemoved" : "ServiceDeleted"}});
  }
  co_return removed || removed.error().notFound() ? kube::Reply<>() : removed.error();
}

Task<runtime::Outcome> ServiceCertificates::reconcile(std::string key) {
  const auto [ns, name] = splitKey(key);
  const auto spec = services_.get(key);
  const auto existing = certificates_.get(key);
  // One without an owner is never deleted: a restore may not have brought its Service back yet.
  const bool upToDate =
      existing ? existing->deleting || (spec ? *spec == existing->spec : existing->spec.serviceUid.empty()) : !spec;
  if (upToDate || scope().excludes(ns) || !manager().leads()) {
    warnings_.forget(key);
    co_return runtime::Outcome::done();
  }
  const kube::ObjectRef ref(api::servingCertificates, ns, name);
  auto work = spec ? createOrUpdate(ref, *spec, existing ? std::optional(*existing) : std::nullopt)
                   : removeIfUnwanted(ref, *existing);
  const auto done = co_await std::move(work);
  if (!done && done.error().code != 409) {
    const auto message = fmt::format("cannot {} {} for the annotation {}: {}", spec ? "create or update" : "delete",
                                     ref.text(), tlsSecretAnnotation, shorten(done.error().message, 600));
    if (warnings_.admit(key, message, manager().loop().monotonic())) {
      warn({kube::resources::service, ns, name}, spec ? spec->serviceUid : existing->spec.serviceUid,
           "CertificateFailed", message);
    }
  }
  co_return done ? runtime::Outcome::done() : runtime::Outcome::failed();
}

} // namespace certkeeper::controllers
