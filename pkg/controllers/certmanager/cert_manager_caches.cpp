#include "controllers/certmanager/cert_manager_caches.hpp"

#include "pki/bundle.hpp"
#include "reconcile/informers.hpp"

namespace certkeeper::controllers {
namespace {

runtime::Query certManagerQuery(const kube::Resource& resource, std::string selector = {}) {
  runtime::Query query(resource);
  query.selection.labelSelector = std::move(selector);
  query.pageSize = longListPage;
  return query;
}

std::vector<std::string> caSourceAskedFor(const targets::Kind& kind, const Json& object) {
  const auto source = certmanager::caSourceOf(object);
  if (!source) {
    log::warning(fmt::format("{} gets no CA, since {}", kube::ObjectRef(kind.resource, "", kube::nameOf(object)).text(),
                             source.error().message));
  }
  // Scaffolds annotate every CRD, although most have no conversion webhook.
  if (!source || source->kind == certmanager::CaSource::Kind::None || kind.read(object).empty()) {
    return {};
  }
  return {WorkKey::of(*source).text()};
}

bool hasSameSpec(const certmanager::Object* before, const certmanager::Object* after) {
  return before != nullptr && after != nullptr && before->uid == after->uid && before->generation == after->generation;
}

} // namespace

CertManagerCaches::CertManagerCaches(runtime::Manager& manager, const Scope& scope, certmanager::Options options,
                                     Wake wake, std::function<void()> onStatus)
    : manager_(manager), scope_(scope), options_(std::move(options)), wake_(std::move(wake)),
      onStatus_(std::move(onStatus)),
      secrets_(manager, scope, std::bind_front(&CertManagerCaches::wake, this), onStatus_),
      targets_(
          manager, scope, [this](const auto&, const auto* before, const auto* after) { targetChanged(before, after); },
          onStatus_, caSourceAskedFor),
      issuers_(
          manager, scope, certManagerQuery(certmanager::issuers), certmanager::readIssuer,
          [this](const auto&, const auto* before, const auto* after) { issuerChanged(before, after); }, onStatus_),
      clusterIssuers_(
          manager, scope, certManagerQuery(certmanager::clusterIssuers), certmanager::readIssuer,
          [this](const auto&, const auto* before, const auto* after) { issuerChanged(before, after); }, onStatus_),
      certificates_(manager, scope, certManagerQuery(certmanager::certificates, scope.options().selector),
                    certmanager::readCertificate, std::bind_front(&CertManagerCaches::certificateChanged, this),
                    [this] { certificatesStatusChanged(); }) {}

void CertManagerCaches::certificatesStatusChanged() {
  if (certificates_.unknownResource()) {
    log::error("the CRD certificates.cert-manager.io is not installed; waiting for it. Run `kubectl apply "
               "--server-side -f charts/certkeeper/files/cert-manager-crds.yaml`, or let the Helm chart install it");
  }
  for (const auto& ns : scope_.options().watchedNamespaces()) {
    if (certificates_.synced(ns)) {
      secrets_.watchOthers(ns);
    }
  }
  onStatus_();
}

bool CertManagerCaches::synced(const std::string& ns) const {
  return certificates_.synced(ns) && issuers_.synced(ns) && clusterIssuers_.synced(ns) && secrets_.synced(ns) &&
         targets_.synced(ns);
}

void CertManagerCaches::wake(const std::string& key, runtime::Priority priority) const {
  if (key != writer_) {
    wake_(key, priority);
  }
}

void CertManagerCaches::wakeUsersOf(const kube::ObjectRef& secret, const std::string& except) const {
  for (const auto& user : secrets_.users(reconcile::cacheKey(secret))) {
    if (user != except) {
      wake(user);
    }
  }
}

std::vector<std::string> CertManagerCaches::referrers(const References& references, const std::string& key) {
  std::vector<std::string> keys;
  for (auto each = references.lower_bound({key, ""}); each != references.end() && each->first == key; ++each) {
    keys.push_back(each->second.str());
  }
  return keys;
}

void CertManagerCaches::certificateChanged(const std::string& key, const certmanager::Certificate* before,
                                           const certmanager::Certificate* after) {
  if (hasSameSpec(before, after)) {
    if (before->status != after->status || before->annotations != after->annotations) {
      wake(key);
    }
    return;
  }
  const bool keepsSecret = before != nullptr && after != nullptr && before->secretName == after->secretName;
  if (before != nullptr) {
    byIssuer_.erase({reconcile::cacheKey(before->issuer()), key});
    bySecret_.erase({reconcile::cacheKey(before->secret()), key});
    if (!keepsSecret) {
      secrets_.removeUser(reconcile::cacheKey(before->secret()), key);
    }
  }
  if (after != nullptr) {
    byIssuer_.emplace(reconcile::cacheKey(after->issuer()), key);
    bySecret_.emplace(reconcile::cacheKey(after->secret()), key);
    if (!keepsSecret) {
      secrets_.addUser(reconcile::cacheKey(after->secret()), key);
    }
    // Certificates that sign with this Secret may now have another root, and those that name it may no longer own it.
    wakeUsersOf(after->secret(), key);
    if (const auto signer = after->issuer(); signer.ns.empty()) {
      wake(WorkKey::of(signer).text());
    }
  }
  wake(key);
}

void CertManagerCaches::issuerChanged(const certmanager::Issuer* before, const certmanager::Issuer* after) const {
  const auto ref = (after == nullptr ? before : after)->ref();
  if (!hasSameSpec(before, after)) {
    for (const auto& certificate : referrers(byIssuer_, reconcile::cacheKey(ref))) {
      wake_(certificate, runtime::Priority::Urgent);
    }
  } else if (before->status == after->status) {
    return;
  }
  wake(WorkKey::of(ref).text());
}

void CertManagerCaches::targetChanged(const TargetIndex::Target* before, const TargetIndex::Target* after) const {
  for (const auto* target : {before, after}) {
    if (target == nullptr) {
      continue;
    }
    const auto& key = target->certificates.front();
    wake(key, runtime::Priority::Repair);
    if (const auto source = WorkKey::parse(key); source.kind == WorkKey::Kind::Secret) {
      for (const auto& claimant : referrers(bySecret_, reconcile::cacheKey(source.ref()))) {
        wake(claimant, runtime::Priority::Repair);
      }
    }
  }
}

CertManagerCaches::CertificatePtr CertManagerCaches::certificate(const std::string& key) const {
  return scope_.options().covers(splitKey(key).first) ? certificates_.get(key) : nullptr;
}

CertManagerCaches::IssuerPtr CertManagerCaches::issuer(const kube::ObjectRef& ref) const {
  if (ref.ns.empty()) {
    return clusterIssuers_.in(ref.ns).get(ref.name);
  }
  return scope_.options().covers(ref.ns) ? issuers_.get(reconcile::cacheKey(ref)) : nullptr;
}

bool CertManagerCaches::isUsed(const certmanager::Issuer& issuer) const {
  const auto key = reconcile::cacheKey(issuer.ref());
  const auto first = byIssuer_.lower_bound({key, ""});
  return first != byIssuer_.end() && first->first == key;
}

void CertManagerCaches::forEachIssuer(const std::function<void(const certmanager::Issuer&)>& visit) const {
  for (const auto* informer : {&issuers_, &clusterIssuers_}) {
    informer->forEach([&visit](const std::string&, const certmanager::Issuer& each) { visit(each); });
  }
}

CertManagerCaches::CertificatePtr CertManagerCaches::ownerOf(const kube::ObjectRef& secretRef) const {
  std::map<const certmanager::Certificate*, CertificatePtr> held;
  std::vector<const certmanager::Certificate*> claimants;
  for (const auto& key : referrers(bySecret_, reconcile::cacheKey(secretRef))) {
    if (const auto claimant = certificate(key)) {
      claimants.push_back(claimant.get());
      held.emplace(claimant.get(), claimant);
    }
  }
  const auto stored = claimants.size() > 1 ? secret(secretRef).value : nullptr;
  return held[certmanager::ownerAmong(claimants, stored ? &stored->content : nullptr)];
}

Result<std::string> CertManagerCaches::topCaOf(const certmanager::Certificate& certificate) const {
  using enum certmanager::Issuer::Type;
  std::string top;
  CertificatePtr above;
  const auto* link = &certificate;
  for (std::size_t length = 1; length < pki::maxChainLength; ++length) {
    const auto signer = link == nullptr || link->issuerRef.isExternal() ? nullptr : issuer(link->issuer());
    if (!signer || signer->type != Ca) {
      return signer && signer->type == SelfSigned ? reconcile::cacheKey(link->secret()) : top;
    }
    const auto caSecret = signer->secret(options_.clusterResourceNamespace);
    top = reconcile::cacheKey(caSecret);
    above = ownerOf(caSecret);
    link = above.get();
  }
  return fail("spec.issuerRef: the chain of issuers above {} is circular, or is longer than {}: start the chain with a "
              "selfSigned issuer",
              certificate.issuer().text(), pki::maxChainLength - 1);
}

void CertManagerCaches::follow(const std::string& key, const std::vector<kube::ObjectRef>& secrets) {
  const auto owner = certificate(key);
  std::vector<Interned> wanted;
  for (const auto& ref : secrets) {
    const Interned name(reconcile::cacheKey(ref));
    if (scope_.options().covers(ref.ns) && !(owner && owner->secret() == ref) &&
        std::ranges::count(wanted, name) == 0) {
      wanted.push_back(name);
    }
  }
  const auto before = std::exchange(followed_[key], wanted);
  for (const auto& name : wanted) {
    if (std::ranges::count(before, name) == 0) {
      secrets_.addUser(name.str(), key);
    }
  }
  for (const auto& name : before) {
    if (std::ranges::count(wanted, name) == 0) {
      secrets_.removeUser(name.str(), key);
      // An edit may have made it the Certificate's own Secret.
      if (owner && reconcile::cacheKey(owner->secret()) == name) {
        secrets_.addUser(name.str(), key);
      }
    }
  }
  if (wanted.empty()) {
    followed_.erase(key);
  }
}

reconcile::Cached<reconcile::StoredSecret> CertManagerCaches::secret(const kube::ObjectRef& ref) const {
  if (!scope_.options().covers(ref.ns)) {
    return {.unreadable = fmt::format(
                "is outside the operator's namespaces: start the operator with --namespace {} too", ref.ns)};
  }
  return secrets_.get(ref);
}

Task<reconcile::Cached<reconcile::StoredSecret>> CertManagerCaches::load(kube::ObjectRef ref) {
  auto cached = secret(ref);
  if (!cached.uncertain) {
    co_return cached;
  }
  const auto reply = co_await manager_.client().get(ref);
  if (reply) {
    secrets_.put(ref, *reply);
  } else if (reply.error().notFound()) {
    secrets_.putAbsent(ref, cached.version());
  } else {
    cached.unreadable = kube::explainUnreadable(reply.error());
    co_return cached;
  }
  cached = secret(ref);
  cached.uncertain = false;
  co_return cached;
}

void CertManagerCaches::put(const std::string& writer, const kube::ObjectRef& ref, const Json& object) {
  writer_ = writer;
  if (ref.resource == kube::resources::secret) {
    secrets_.put(ref, object);
  } else if (ref.resource == certmanager::certificates) {
    certificates_.put(object);
  } else if (ref.resource.group == certmanager::apiGroup) {
    (ref.ns.empty() ? clusterIssuers_ : issuers_).in(ref.ns).put(object);
  } else {
    targets_.put(ref, object);
  }
  writer_.clear();
}

void CertManagerCaches::putAbsent(const kube::ObjectRef& ref, const std::string& believed) {
  if (ref.resource == kube::resources::secret) {
    secrets_.putAbsent(ref, believed);
  } else {
    targets_.putAbsent(ref, believed);
  }
}

Task<bool> CertManagerCaches::patchStatus(kube::ObjectRef ref, Json patch) {
  kube::WriteOptions options;
  options.subresource = "status";
  options.skipsFieldValidation = true;
  const auto reply = co_await manager_.client().patch(ref, kube::PatchType::Merge, std::move(patch), options);
  if (reply) {
    put(WorkKey::of(ref).text(), ref, *reply);
  } else if (!reply.error().conflict() && !reply.error().notFound()) {
    log::warning(reconcile::explainRefusal(ref, reply.error(), rotation::Dialect::CertManager).message);
  }
  co_return reply.has_value();
}

} // namespace certkeeper::controllers
