#include "controllers/certmanager/certificate_sync.hpp"
#include "reconcile/informers.hpp"
#include "secrets/requesters.hpp"

namespace certkeeper::controllers {

reconcile::Cached<reconcile::StoredSecret> CertificateSync::secret(const kube::ObjectRef& ref) const {
  return caches_.secret(ref);
}

std::vector<std::string> CertificateSync::sources() const {
  std::vector keys{key_};
  if (entry_.allowsInjection ||
      stringAt(entry_.state->spec().metadata, {"annotations", certmanager::allowInjectionAnnotation}) == "true") {
    keys.push_back(WorkKey::of(certificate_->secret()).text());
  }
  return keys;
}

std::vector<targets::Name> CertificateSync::targets() const {
  std::vector<targets::Name> names;
  for (const auto& source : sources()) {
    std::ranges::move(caches_.targets().targetsOf(source), std::back_inserter(names));
  }
  return names;
}

reconcile::Cached<reconcile::StoredTarget> CertificateSync::target(const targets::Name& name) const {
  for (const auto& source : sources()) {
    if (auto found = caches_.targets().get(name, source); found.value) {
      return found;
    }
  }
  return {};
}

reconcile::TrustClock& CertificateSync::trustClock() { return caches_.trustClock(); }

void CertificateSync::put(const kube::ObjectRef& ref, const Json& object) { caches_.put(key_, ref, object); }

void CertificateSync::putAbsent(const kube::ObjectRef& ref, const std::string& believed) {
  caches_.putAbsent(ref, believed);
}

std::string CertificateSync::caExpectedFrom() const {
  const auto owner = caches_.ownerOf(reconcile::caSecretRef(entry_.state->spec()));
  if (!owner || owner->deleting || controller_.scope().excludes(owner->ns)) {
    return {};
  }
  const auto found = controller_.entries_.find(reconcile::cacheKey(owner->ref()));
  if (found != controller_.entries_.end()) {
    const auto& entry = found->second;
    // Without a state, the owner has either reported why it cannot be issued, or has not been reconciled yet.
    const auto state = entry.state.peek();
    const bool stuck = state ? state->status() && state->status()->problem() != nullptr : entry.lastNotice != 0;
    if (stuck) {
      return {};
    }
  }
  return owner->ref().text();
}

reconcile::Context CertificateSync::context() {
  auto context = reconcile::contextOf(manager_, *this);
  // A cert-manager may take its Lease in the middle of this reconcile.
  context.role = [this, role = context.role] { return controller_.leases_.free() ? role() : reconcile::Role::Standby; };
  context.surroundings = {certificate_->name, certificate_->annotations};
  auto& declaration = context.declaration;
  declaration = {certificate_->ref().text(), certificate_->generation, certificate_->requesters};
  if (auto token = renewalRequest(); !token.empty()) {
    const bool byCondition = !certmanager::renewalToken(*certificate_).empty();
    declaration.leafRequest = byCondition ? "condition Issuing=True" : "spec.renewal.windows";
    declaration.requesters[secrets::rotateLeafAnnotation] =
        byCondition ? secrets::valueAt(certificate_->requesters, secrets::issuingConditionKey) : "";
    context.surroundings.annotations[secrets::rotateLeafAnnotation] = std::move(token);
  }
  context.surroundings.members = controller_.members_.membersOf(entry_.topCa.str());
  context.surroundings.self = key_;
  context.surroundings.caExpectedFrom = caExpectedFrom();
  context.retry = {QueuedController::firstRetry, QueuedController::firstRetry, QueuedController::longestRetry};
  context.createsByPost = true;
  context.parseCache = &controller_.parseCache_;
  context.mayAwaitKey = [this] { return controller_.keySemaphore_.take(key_, certificate_->status.revision > 0); };
  context.onPlan = [this](const secrets::Observation& observation, const rotation::Plan& plan) {
    // The CA may have become shared during this reconcile. Another follows then.
    if (observation.facts.members) {
      controller_.members_.report(entry_.topCa.str(), key_, plan);
    }
    latest_ = certmanager::progressOf(*certificate_, observation, plan, manager_.loop().now());
    atStart_ = atStart_.value_or(latest_);
  };
  context.onEvent = [this](runtime::Event event, bool firstIssue) {
    // `announceIssuance` reports a new certificate in cert-manager's words.
    if (!firstIssue && event.reason != "LeafIssued" && event.reason != "CaIssued") {
      event.regarding = certificate_->ref();
      event.uid = certificate_->uid;
      manager_.events().record(std::move(event));
    }
  };
  return context;
}

} // namespace certkeeper::controllers
