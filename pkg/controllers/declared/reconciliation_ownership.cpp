#include "controllers/certificate/informers.hpp"
#include "controllers/declared/reconciliation.hpp"

namespace certkeeper::controllers {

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
  const auto isNeighbour = [this](const std::string& user) {
    const auto other = controller_.certificates_.get(user);
    return user != key_ && other && !other->deleting;
  };
  for (auto& [name, use] : uses) {
    if (use == SecretUse::Other && declaration_->deletesAll &&
        std::ranges::any_of(controller_.secrets_.users(runtime::objectKey(ref_.ns, name)), isNeighbour)) {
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
