#include "controllers/ingress/ingress_shim.hpp"

#include "api/certmanager/resources.hpp"
#include "base/text.hpp"

namespace certkeeper::controllers {
namespace {

/// A Certificate has the labels of its Ingress, so one selector fits both.
runtime::Query shimQuery(const kube::Resource& resource, const Scope& scope) {
  runtime::Query query(resource);
  query.selection.labelSelector = scope.options().selector;
  query.selection.skipKeys = {"managedFields", "rules", "status"};
  return query;
}

/// The reasons are cert-manager's.
runtime::Event eventOfChange(ingress::Change::Verb verb, const kube::ObjectRef& certificate,
                             const ingress::Request& request) {
  using enum ingress::Change::Verb;
  static const std::map<ingress::Change::Verb, std::pair<const char*, const char*>> words{
      {Create, {"CreateCertificate", "created"}},
      {Update, {"UpdateCertificate", "updated"}},
      {Delete, {"DeleteCertificate", "deleted"}}};
  const auto& [reason, done] = words.at(verb);
  return {.regarding = {ingress::ingresses, certificate.ns, request.name},
          .uid = request.uid,
          .reason = reason,
          .action = "Reconcile",
          .note = fmt::format("{} {}", done, certificate.text())};
}

} // namespace

IngressShim::IngressShim(runtime::Manager& manager, Scope& scope, CertManagerLeases& leases)
    : QueuedController(manager, scope, "ingresses"), leases_(leases),
      ingresses_(manager, scope, shimQuery(ingress::ingresses, scope), ingress::readIngress,
                 std::bind_front(&IngressShim::ingressChanged, this), [this] { startIfSynced(); }) {
  leases.listen([this] { wakeAll(); });
}

void IngressShim::wakeAll() {
  ingresses_.forEach([this](const std::string& key, const ingress::Request&) { wake(key); });
}

void IngressShim::ingressChanged(const std::string& key, const ingress::Request* before,
                                 const ingress::Request* after) {
  if (!certificates_) {
    certificates_.emplace(manager(), scope(), shimQuery(certmanager::certificates, scope()),
                          ingress::readOwnedCertificate, std::bind_front(&IngressShim::certificateChanged, this),
                          [this] { wakeAll(); });
  }
  if (before == nullptr || after == nullptr || *before != *after) {
    warnings_.forget(key);
    wake(key);
  }
}

void IngressShim::certificateChanged(const std::string& key, const ingress::OwnedCertificate* before,
                                     const ingress::OwnedCertificate* after) {
  const auto [ns, name] = splitKey(key);
  if (before != nullptr) {
    owned_.erase({before->ingressUid, name});
    wake(runtime::objectKey(ns, before->ingress));
  }
  if (after != nullptr) {
    owned_.emplace(after->ingressUid, name);
    wake(runtime::objectKey(ns, after->ingress));
  } else {
    // Another Ingress may be waiting for this name.
    queue().retryFailed();
  }
}

bool IngressShim::mayWriteIn(const std::string& ns) const {
  return manager().leads() && leases_.free() && !scope().excludes(ns);
}

Task<runtime::Outcome> IngressShim::reconcile(std::string key) {
  const auto ns = splitKey(key).first;
  const auto request = ingresses_.get(key);
  if (!request || !mayWriteIn(ns) || !certificates_->synced(ns)) {
    co_return runtime::Outcome::done();
  }
  std::set<std::string> names;
  for (const auto& [name, hosts] : request->hosts) {
    names.insert(name);
  }
  for (auto own = owned_.lower_bound({request->uid, ""}); own != owned_.end() && own->first == request->uid; ++own) {
    names.insert(own->second);
  }
  auto problems = request->problems;
  bool failed = false;
  for (const auto& name : names) {
    const kube::ObjectRef certificate(certmanager::certificates, ns, name);
    const auto done = co_await converge(certificate, request);
    failed = failed || !done;
    if (!done && done.error().code != 409) {
      problems.push_back(fmt::format("cannot reconcile {}: {}", certificate.text(), done.error().message));
    }
  }
  const auto message = shorten(join(problems, "; "), 900);
  if (problems.empty() || !ingresses_.get(key)) {
    warnings_.forget(key);
  } else if (warnings_.admit(key, message, manager().loop().monotonic())) {
    warn({ingress::ingresses, ns, request->name}, request->uid, "BadConfig", message);
  }
  co_return failed ? runtime::Outcome::failed() : runtime::Outcome::done();
}

Task<kube::Reply<>> IngressShim::converge(kube::ObjectRef certificate, Request request) {
  const auto found = co_await findOwn(certificate, request);
  if (!found) {
    co_return found.error();
  }
  const auto& existing = *found;
  auto change = ingress::changeFor(*request, certificate.name, existing ? &*existing : nullptr);
  const auto verb = change.verb;
  if (verb == ingress::Change::Verb::None || !mayWriteIn(certificate.ns)) {
    co_return kube::Reply<>();
  }
  const auto key = runtime::objectKey(certificate.ns, certificate.name);
  const auto cached = certificates_->get(key);
  auto call = send(certificate, std::move(change), existing);
  const auto reply = co_await std::move(call);
  const bool deleted = verb == ingress::Change::Verb::Delete && (reply || reply.error().notFound());
  if (deleted) {
    certificates_->in(certificate.ns).putAbsent(key, cached);
  } else if (reply) {
    certificates_->in(certificate.ns).put(*reply);
  } else {
    co_return reply.error();
  }
  auto event = eventOfChange(verb, certificate, *request);
  log::info(event.note, {{"object", event.regarding.text()}, {"reason", event.reason}});
  manager().events().record(std::move(event));
  co_return kube::Reply<>();
}

Task<kube::Reply<std::optional<ingress::OwnedCertificate>>> IngressShim::findOwn(kube::ObjectRef certificate,
                                                                                 Request request) {
  std::optional<ingress::OwnedCertificate> existing;
  if (const auto cached = certificates_->get(runtime::objectKey(certificate.ns, certificate.name))) {
    existing = *cached;
  } else {
    // The cache lacks the Certificates that users wrote, and those with the labels of another operator's selector.
    const auto live = co_await manager().client().get(certificate);
    if (!live && live.error().notFound()) {
      co_return existing;
    }
    if (!live) {
      co_return live.error();
    }
    existing = ingress::readOwnedCertificate(*live);
  }
  if (!existing || existing->ingressUid != request->uid) {
    co_return kube::ApiError(kube::ApiError::Kind::Status,
                             "it exists, and this Ingress does not own it: delete it, choose another secretName, or "
                             "remove the Ingress's issuer annotation to use the existing Certificate");
  }
  co_return existing;
}

Task<kube::Reply<Json>> IngressShim::send(kube::ObjectRef certificate, ingress::Change change,
                                          const std::optional<ingress::OwnedCertificate>& existing) {
  auto& client = manager().client();
  if (!existing) {
    return client.createNamed(std::move(certificate), std::move(change.body));
  }
  if (change.verb == ingress::Change::Verb::Update) {
    return client.patch(std::move(certificate), kube::PatchType::JsonPatch, std::move(change.body));
  }
  kube::RemoveOptions options;
  options.uid = existing->uid;
  options.resourceVersion = existing->resourceVersion;
  return client.remove(std::move(certificate), options);
}

} // namespace certkeeper::controllers
