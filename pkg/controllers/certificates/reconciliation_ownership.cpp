#include "controllers/certificates/reconciliation.hpp"
#include "reconcile/informers.hpp"
#include "reconcile/refusal.hpp"

namespace certkeeper::controllers {

Task<bool> Reconciliation::readOtherShards() {
  const auto& options = controller_.scope().options();
  if (options.selector.empty()) {
    co_return true;
  }
  // Every shard caches all Secrets and targets, and those name the certificates that we need to read.
  auto keys = controller_.secrets_.signingWith(ref_.ns, controller_.secrets_.ownedBy(ref_.ns, resource_->uid));
  for (const auto& target : targets()) {
    for (const auto& key : controller_.targets_.certificatesOf(target)) {
      if (target.ns.empty() || target.ns == ref_.ns) {
        keys.insert(key);
      }
    }
  }
  for (const auto& key : keys) {
    const kube::ObjectRef ref(api::servingCertificates, splitKey(key).first, splitKey(key).second);
    if (!options.covers(ref.ns) || controller_.certificates_.contains(key)) {
      continue;
    }
    const auto live = co_await manager_.client().get(ref);
    if (live) {
      otherShards_[key] = std::make_shared<const api::ServingCertificate>(api::readServingCertificate(*live));
    } else if (!live.error().notFound() && !(live.error().forbidden() && ref.ns != ref_.ns)) {
      log::warning(fmt::format("the deletion of {} waits, because {} may still need its CA and {}", ref_.text(),
                               ref.text(), kube::explainUnreadable(live.error())));
      co_return false;
    }
  }
  co_return true;
}

Task<Result<>> Reconciliation::readKeeperOf(kube::ObjectRef secretRef) {
  const auto stored = secret(secretRef).value;
  if (!stored || controller_.scope().options().selector.empty()) {
    co_return Result<>();
  }
  const std::string name(secrets::valueAt(stored->content.annotations, secrets::certificateAnnotation));
  const kube::ObjectRef ref(api::servingCertificates, secretRef.ns, name);
  if (!kube::isDnsSubdomain(name) || controller_.certificates_.contains(reconcile::cacheKey(ref))) {
    co_return Result<>();
  }
  const auto live = co_await manager_.client().get(ref);
  if (live) {
    otherShards_[reconcile::cacheKey(ref)] =
        std::make_shared<const api::ServingCertificate>(api::readServingCertificate(*live));
  } else if (!live.error().notFound()) {
    co_return fail("cannot tell who owns {}, since {} {}; retrying", secretRef.text(), ref.text(),
                   kube::explainUnreadable(live.error()));
  }
  co_return Result<>();
}

std::shared_ptr<const api::ServingCertificate> Reconciliation::neighbour(const std::string& key) const {
  if (key == key_ || !controller_.scope().options().covers(splitKey(key).first)) {
    return nullptr;
  }
  const auto other = otherShards_.contains(key) ? otherShards_.at(key) : controller_.certificates_.get(key);
  return other && !other->deleting ? other : nullptr;
}

bool Reconciliation::neighbourUses(const std::string& secret) const {
  auto users = controller_.secrets_.users(runtime::objectKey(ref_.ns, secret));
  for (const auto& [key, other] : otherShards_) {
    if (controller_.secretsOf(key, other.get()).contains(runtime::objectKey(ref_.ns, secret))) {
      users.push_back(key);
    }
  }
  // Anyone can name our CA from another namespace, and must not keep it from being deleted.
  return std::ranges::any_of(
      users, [this](const std::string& user) { return splitKey(user).first == ref_.ns && neighbour(user) != nullptr; });
}

std::map<std::string, SecretUse> Reconciliation::secretsToUpdate() const {
  const auto& settings = resource_->settings;
  std::map<std::string, SecretUse> uses;
  // Finding Secrets that the spec no longer names takes a scan, so it is done only just before the finalizer goes.
  if (resource_->hasFinalizer() && (resource_->deleting || !resource_->deletesSecrets)) {
    for (const auto& name : controller_.secrets_.ownedBy(ref_.ns, resource_->uid)) {
      uses[name] = SecretUse::Other;
    }
  }
  if (entry_.state) {
    const auto& current = entry_.state->status();
    if (!usesForeignCa()) {
      uses[settings.caSecret] = SecretUse::Other;
    }
    // Without a leaf of ours in it, it may be another certificate's CA Secret.
    uses[settings.tlsSecret] = current && current->leaf && !current->leaf->external ? SecretUse::Tls : SecretUse::Other;
  }
  for (auto& [name, use] : uses) {
    // A CA may have thousands of users, and they matter only to the one certificate that could own it.
    const auto stored = secret({kube::resources::secret, ref_.ns, name}).value;
    const bool mayOwn = resource_->deletesSecrets && stored &&
                        secrets::valueAt(stored->content.annotations, secrets::createdForAnnotation) == ref_.name;
    if (use == SecretUse::Other && mayOwn && neighbourUses(name)) {
      use = SecretUse::Shared;
    }
  }
  return uses;
}

Task<bool> Reconciliation::updateOwnerReferences() {
  bool settled = true;
  const auto uses = secretsToUpdate();
  for (const auto& use : uses) {
    const kube::ObjectRef ref(kube::resources::secret, ref_.ns, use.first);
    const auto stored = secret(ref).value;
    auto patch =
        stored && stored->content.managed ? ownershipPatch(ref_.name, *resource_, *stored, use.second) : std::nullopt;
    if (!patch || !manager_.leads()) {
      continue;
    }
    const auto reply = co_await manager_.client().patch(ref, kube::PatchType::Strategic, std::move(*patch));
    if (reply) {
      log::info("updated the owner of a Secret", {{"secret", reconcile::cacheKey(ref)}, {"reason", "Ownership"}});
      put(ref, *reply);
    } else if (!reply.error().conflict()) {
      controller_.warn(ref_, resource_->uid, "WriteFailed",
                       reconcile::explainRefusal(ref, reply.error(), rotation::Dialect::Resource).message);
    }
    settled = settled && reply.has_value();
  }
  co_return settled;
}

} // namespace certkeeper::controllers
