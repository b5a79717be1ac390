// Signing with a CA of another namespace, and offering ours to other namespaces.

#include "controllers/certificates/reconciliation.hpp"
#include "reconcile/informers.hpp"

namespace certkeeper::controllers {
namespace {

constexpr auto sharedType = "Shared";

/// Whether the certificate owns this CA Secret. If the Secret is absent, any certificate that may create it counts.
bool keepsCa(const std::string& name, const api::ServingCertificate& resource, const reconcile::StoredSecret* ca) {
  if (ca == nullptr) {
    return !resource.settings.externalCa;
  }
  const auto& annotations = ca->content.annotations;
  if (!ca->content.managed || secrets::valueAt(annotations, secrets::certificateAnnotation) == name) {
    return ca->content.managed;
  }
  const auto& state = ca->content.state;
  return state && state->tlsSecret == resource.settings.tlsSecret;
}

} // namespace

kube::ObjectRef Reconciliation::caRef() const {
  const auto& settings = resource_->settings;
  return {kube::resources::secret, usesForeignCa() ? settings.caNamespace : ref_.ns, settings.caSecret};
}

Task<Result<std::optional<NotReadyReason>>> Reconciliation::askForForeignCa() {
  const auto ref = caRef();
  const auto& options = controller_.scope().options();
  if (!options.covers(ref.ns) || !controller_.secrets_.synced(options.namespaces.empty() ? "" : ref.ns)) {
    co_return std::optional(NotReadyReason{
        "CaNotShared", fmt::format("this operator does not serve namespace {}, so it cannot sign with a CA "
                                   "there: correct spec.caNamespace, or the operator's --namespace and roles",
                                   ref.ns)});
  }
  if (const auto cached = secret(ref); cached.uncertain) {
    const auto live = co_await manager_.client().get(ref);
    if (live) {
      put(ref, *live);
    } else if (live.error().notFound()) {
      putAbsent(ref, cached.version());
    } else {
      co_return fail("{} {}; retrying", ref.text(), kube::explainUnreadable(live.error()));
    }
  }
  const auto read = co_await readKeeperOf(ref);
  if (!read) {
    co_return read.error();
  }
  co_return whyForeignCaRefuses(entry_.state->spec().profile());
}

std::vector<api::CaGrant> Reconciliation::grantsOfForeignCa() const {
  const auto ref = caRef();
  const auto ca = secret(ref).value;
  std::vector<api::CaGrant> grants;
  const auto addIfOwner = [&](const std::string& key) {
    const auto other = neighbour(key);
    if (other && other->grant() != nullptr && splitKey(key).first == ref.ns && other->settings.caNamespace.empty() &&
        other->settings.caSecret == ref.name && keepsCa(splitKey(key).second, *other, ca.get())) {
      grants.push_back(*other->grant());
    }
  };
  const auto& known = controller_.distributors_;
  for (auto key = known.lower_bound(ref.ns + '/'); key != known.end() && key->starts_with(ref.ns + '/'); ++key) {
    addIfOwner(*key);
  }
  for (const auto& [key, other] : otherShards_) {
    addIfOwner(key);
  }
  if (!ca) {
    return grants;
  }
  if (auto grant = api::caGrantIn(ca->content.annotations)) {
    grants.push_back(std::move(*grant));
  } else if (std::exchange(controller_.lastBadGrant_, ca->resourceVersion) != ca->resourceVersion) {
    // Only the CA's owner is warned, because the message would tell other namespaces that the Secret exists.
    controller_.warn(ref, ca->uid, "BadGrant",
                     fmt::format("{} is shared with no namespace, because its annotations are not valid: {}",
                                 ref.text(), grant.error().message));
  }
  return grants;
}

std::optional<NotReadyReason> Reconciliation::whyForeignCaRefuses(const pki::Profile& leaf) const {
  const auto& namespaces = controller_.namespaces_;
  const auto own = namespaces ? namespaces->find(ref_.ns) : nullptr;
  const auto& domain = controller_.options_.clusterDomain;
  const api::Requester requester{ref_.ns, domain.empty() ? "cluster.local" : domain};
  const auto ca = caRef().text();
  std::optional<NotReadyReason> refusal;
  for (const auto& grant : grantsOfForeignCa()) {
    if (!grant.admits(ref_.ns, own ? &own->labels : nullptr)) {
      continue;
    }
    const auto checked = api::checkIdentities(grant, requester, leaf);
    if (checked) {
      return std::nullopt;
    }
    if (!refusal) {
      refusal = {"IdentityNotAllowed",
                 fmt::format("{} does not sign this certificate: {}", ca, checked.error().message)};
    }
  }
  // The words are the same whether or not the Secret exists.
  return refusal.value_or(NotReadyReason{
      "CaNotShared", fmt::format("no CA is shared with namespace {} through {}: the CA's owner "
                                 "must name or select the namespace in spec.shareCa of the ServingCertificate that "
                                 "owns the CA, or in the Secret's annotation {} or {}{}",
                                 ref_.ns, ca, secrets::shareWithAnnotation, secrets::shareSelectorAnnotation,
                                 namespaces ? "" : ". A selector needs the operator's --read-namespace-labels")});
}

bool Reconciliation::hasSayAsTenant(const NotReadyReason& obstacle) const {
  return obstacle.reason == "InvalidSpec" && !whyForeignCaRefuses({});
}

Task<Result<pki::Certificates>> Reconciliation::sign(issuer::Request request, pki::PrivateKey key) {
  // The CA Secret has just been read live, so this sees a revocation that the watch has yet to report.
  if (const auto refusal = whyForeignCaRefuses(request.profile)) {
    if (whyForeignCaRefuses(entry_.state->spec().profile())) {
      controller_.wake(key_, runtime::Priority::Urgent);
    }
    co_return fail("{}", refusal->message);
  }
  co_return co_await issuer::local().sign(std::move(request), std::move(key));
}

Condition Reconciliation::sharedCondition() const {
  const auto& grant = *resource_->distribution->share;
  if (!grant) {
    return {sharedType, false, "InvalidSpec", grant.error().message};
  }
  if (usesForeignCa() || !keepsCa(ref_.name, *resource_, secret(caRef()).value.get())) {
    return {sharedType, false, "NotTheOwner",
            fmt::format("this certificate does not own {}, so spec.shareCa has no effect: set it on the one that "
                        "does, or give the Secret the annotation {}",
                        caRef().text(), secrets::shareWithAnnotation)};
  }
  if (grant->selector && !controller_.namespaces_) {
    return {sharedType, false, "SelectorIgnored",
            "spec.shareCa.namespaceSelector selects nothing without the operator's --read-namespace-labels"};
  }
  return {sharedType, true, "Shared", "the namespaces in spec.shareCa may sign with the CA"};
}

std::vector<Condition> Reconciliation::distributionConditions() const {
  std::vector<Condition> conditions;
  const auto& distribution = resource_->distribution;
  if (distribution && distribution->share) {
    conditions.push_back(sharedCondition());
  }
  if (!distribution || !distribution->publish) {
    return conditions;
  }
  if (const auto& publication = *distribution->publish; !publication) {
    conditions.push_back({"Published", false, "InvalidSpec", publication.error().message});
  } else if (controller_.publisher_) {
    conditions.push_back(controller_.publisher_->condition(key_, *publication, *entry_.state->status()));
  } else {
    conditions.push_back(TrustPublisher::notAllowed(ref_.ns));
  }
  return conditions;
}

Task<TrustPublisher::Progress> Reconciliation::publish() {
  // A mistake in the field must not remove the bundle from every namespace.
  const auto resource = resource_;
  const bool invalid = resource->distribution && resource->distribution->publish && resource->publication() == nullptr;
  if (!controller_.publisher_ || (invalid && !resource->deleting)) {
    co_return TrustPublisher::Progress();
  }
  TrustPublisher::Request request{.certificate = key_};
  if (!resource->deleting && resource->publication() != nullptr) {
    request.publication = resource->publication();
    request.bundle = entry_.state->bundle();
  }
  request.rootsToWithdraw = [this](const targets::Name& name) {
    auto roots = rootsOf(key_, *resource_);
    for (const auto& root : neighboursRoots({name})) {
      roots.erase(root);
    }
    return roots;
  };
  const auto progress = co_await controller_.publisher_->sync(request);
  if (progress.wrote || progress.outOfTime) {
    controller_.wake(key_);
  } else if (progress.retryAfter) {
    controller_.queue().addAfter(key_, *progress.retryAfter);
  }
  co_return progress;
}

} // namespace certkeeper::controllers
