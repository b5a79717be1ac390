#include "controllers/certificate/informers.hpp"
#include "controllers/certificate/refusal.hpp"
#include "controllers/declared/reconciliation.hpp"

namespace certkeeper::controllers {

Task<bool> Reconciliation::learnOtherShards() {
  const auto& options = controller_.scope().options();
  if (options.selector.empty()) {
    co_return true;
  }
  // Every shard caches the Secrets and the targets, which name those that matter.
  auto keys = controller_.secrets_.signingWith(ref_.ns, controller_.secrets_.ownedBy(ref_.ns, declaration_->uid));
  for (const auto& target : targets()) {
    for (const auto& key : controller_.targets_.certificatesOf(target)) {
      if (target.ns.empty() || target.ns == ref_.ns) {
        keys.insert(key);
      }
    }
  }
  for (const auto& key : keys) {
    const kube::ObjectRef ref(servingCertificates, splitKey(key).first, splitKey(key).second);
    if (!options.covers(ref.ns) || controller_.certificates_.get(key)) {
      continue;
    }
    const auto live = co_await manager_.client().get(ref);
    if (live) {
      otherShards_[key] = std::make_shared<const Declaration>(readDeclaration(*live));
    } else if (!live.error().notFound() && !(live.error().forbidden() && ref.ns != ref_.ns)) {
      log::warning(fmt::format("{} stays, since {} may need its CA and {}", ref_.text(), ref.text(),
                               explainUnreadable(live.error())));
      co_return false;
    }
  }
  co_return true;
}

std::shared_ptr<const Declaration> Reconciliation::neighbour(const std::string& key) const {
  if (key == key_ || !controller_.scope().options().covers(splitKey(key).first)) {
    return nullptr;
  }
  const auto other = otherShards_.contains(key) ? otherShards_.at(key) : controller_.certificates_.get(key);
  return other && !other->deleting ? other : nullptr;
}

bool Reconciliation::neighbourUses(const std::string& secret) const {
  auto users = controller_.secrets_.users(runtime::objectKey(ref_.ns, secret));
  for (const auto& [key, other] : otherShards_) {
    if (splitKey(key).first == ref_.ns && (other->settings.caSecret == secret || other->settings.tlsSecret == secret)) {
      users.push_back(key);
    }
  }
  return std::ranges::any_of(users, [this](const std::string& user) { return neighbour(user) != nullptr; });
}

std::map<std::string, SecretUse> Reconciliation::secretsToSettle() const {
  const auto& settings = declaration_->settings;
  std::map<std::string, SecretUse> uses;
  // Those that the spec no longer names take a search, so they are settled only as the finalizer is about to go.
  if (declaration_->hasFinalizer() && (declaration_->deleting || !declaration_->deletesAll)) {
    for (const auto& name : controller_.secrets_.ownedBy(ref_.ns, declaration_->uid)) {
      uses[name] = SecretUse::Other;
    }
  }
  if (tenant_.keeper) {
    const auto& standing = tenant_.keeper->standing();
    uses[settings.caSecret] = SecretUse::Other;
    // Without a leaf of ours in it, it may be another certificate's CA Secret.
    uses[settings.tlsSecret] =
        standing && standing->leaf && !standing->leaf->external ? SecretUse::Tls : SecretUse::Other;
  }
  for (auto& [name, use] : uses) {
    if (use == SecretUse::Other && declaration_->deletesAll && neighbourUses(name)) {
      use = SecretUse::Shared;
    }
  }
  return uses;
}

Task<bool> Reconciliation::settleOwnership() {
  bool settled = true;
  const auto uses = secretsToSettle();
  for (const auto& use : uses) {
    const kube::ObjectRef ref(kube::resources::secret, ref_.ns, use.first);
    const auto stored = secret(ref).value;
    auto patch = stored && stored->content.managed ? ownershipPatch(ref_.name, *declaration_, *stored, use.second)
                                                   : std::nullopt;
    if (!patch || !manager_.leads()) {
      continue;
    }
    const auto reply = co_await manager_.client().patch(ref, kube::PatchType::Strategic, std::move(*patch));
    if (reply) {
      log::info("changed who owns a Secret", {{"secret", cacheKey(ref)}, {"reason", "Ownership"}});
      put(ref, *reply);
    } else if (!reply.error().conflict()) {
      controller_.warn(ref_, declaration_->uid, "WriteFailed", explainRefusal(ref, reply.error()).message);
    }
    settled = settled && reply.has_value();
  }
  co_return settled;
}

} // namespace certkeeper::controllers
