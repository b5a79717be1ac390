#include "controllers/certificates/reconciliation.hpp"

#include "api/serving_certificate.hpp"
#include "reconcile/informers.hpp"

namespace certkeeper::controllers {
namespace {

/// With this many keys waiting, a status that reports no problem goes to the back of the queue. Pods or a CA rotation
/// are waiting for the other certificates' Secrets, and a status costs the API server more than both Secrets do.
constexpr std::size_t longBacklog = 100;
/// Other namespaces could keep putting the CA back, so a deletion waits only this long for their targets.
constexpr Duration foreignWithdrawalTime = 20s;

/// A deletion waits this long for the removal of the ConfigMaps that it published, of which there may be thousands.
constexpr Duration unpublishingTime = 5min;

runtime::Outcome doneIf(bool succeeded) { return succeeded ? runtime::Outcome::done() : runtime::Outcome::failed(); }

} // namespace

Reconciliation::Reconciliation(CertificateController& controller, std::string key,
                               std::shared_ptr<const api::ServingCertificate> resource)
    : controller_(controller), manager_(controller.manager()), key_(std::move(key)),
      ref_(api::servingCertificates, splitKey(key_).first, splitKey(key_).second), resource_(std::move(resource)),
      entry_(controller.entries_[key_]) {
  entry_.uidHash = std::hash<std::string>()(resource_->uid);
}

Task<runtime::Outcome> Reconciliation::run() {
  if (controller_.scope().excludes(ref_.ns) && !resource_->deleting) {
    reportStuck(!usesForeignCa());
    co_return co_await reportExclusion();
  }
  const auto obstacle = co_await findObstacle();
  if (!obstacle) {
    log::warning(obstacle.error().message, {{"object", ref_.text()}});
    reportStuck(!usesForeignCa());
    co_return runtime::Outcome::failed();
  }
  const auto& notReady = *obstacle;
  if (notReady) {
    entry_.state.reset();
    entry_.prober.reset();
    entry_.lastRefresh.reset();
  } else {
    entry_.notReady.reset();
  }
  if (notReady || resource_->deleting) {
    reportStuck(!contested_ && !resource_->deleting && (!usesForeignCa() || hasSayAsTenant(*notReady)));
  }
  auto work = resource_->deleting ? withdraw() : (notReady ? reportNotReady(*notReady) : maintain());
  co_return co_await std::move(work);
}

Task<Result<std::optional<NotReadyReason>>> Reconciliation::findObstacle() {
  auto obstacle = prepareState();
  if (!obstacle && usesForeignCa()) {
    const auto refusal = co_await askForForeignCa();
    if (!refusal) {
      co_return refusal;
    }
    obstacle = *refusal;
  }
  if (obstacle) {
    co_return obstacle;
  }
  const auto holder = co_await findTlsSecretOwner();
  if (!holder) {
    co_return holder.error();
  }
  contested_ = !holder->empty();
  if (contested_ && !resource_->deleting) {
    obstacle = NotReadyReason{
        "SecretConflict",
        fmt::format("secret {} already belongs to servingcertificate {}: set spec.tlsSecret to another name",
                    runtime::objectKey(ref_.ns, resource_->settings.tlsSecret), *holder)};
  }
  co_return obstacle;
}

void Reconciliation::reportStuck(bool keepsSecret) {
  const kube::ObjectRef tlsRef(kube::resources::secret, ref_.ns, resource_->settings.tlsSecret);
  const auto stored = secret(tlsRef).value;
  const bool holdsBundle = keepsSecret && stored &&
                           secrets::valueAt(stored->content.annotations, secrets::certificateAnnotation) == ref_.name;
  controller_.members_.reportStuck(caKey(), key_, holdsBundle ? tlsRef.text() : "");
}

std::optional<NotReadyReason> Reconciliation::prepareState() {
  auto settings = resource_->settings;
  if (settings.clusterDomain.empty()) {
    settings.clusterDomain = controller_.options_.clusterDomain;
  }
  auto spec = api::resolve(settings, ref_.ns, rotation::Dialect::Resource);
  if (!spec) {
    return NotReadyReason{"InvalidSpec", spec.error().message};
  }
  spec->spread = api::spreadOf(key_);
  spec->targetsOptIn = true;
  spec->namesCaSecret &= spec->caSecret != ref_.name + "-ca";
  const bool changed = !entry_.state || entry_.generation != resource_->generation;
  if (changed) {
    entry_.generation = resource_->generation;
    entry_.prober.reset();
    entry_.servers = spec->probe ? std::nullopt : std::optional(std::vector<secrets::ServerView>());
  }
  entry_.state.unpack(std::move(*spec), changed);
  return std::nullopt;
}

Task<Result<std::string>> Reconciliation::findTlsSecretOwner() {
  const auto& wanted = resource_->settings.tlsSecret;
  const kube::ObjectRef tlsRef(kube::resources::secret, ref_.ns, wanted);
  const auto stored = secret(tlsRef).value;
  const auto marked = runtime::objectKey(
      ref_.ns, stored ? secrets::valueAt(stored->content.annotations, secrets::certificateAnnotation) : "");

  // The owner is the certificate that the Secret's annotation names. Otherwise it is one whose status names the Secret,
  // then the oldest, and then the one that we saw first.
  std::string holder;
  std::tuple<bool, bool, WallTime> best;
  for (const auto& user : controller_.secrets_.users(reconcile::cacheKey(tlsRef))) {
    const auto other = controller_.certificates_.get(user);
    if (other && other->settings.tlsSecret == wanted && splitKey(user).first == ref_.ns) {
      if (const std::tuple rank(user != marked, !other->holdsSecret, other->createdAt); holder.empty() || rank < best) {
        std::tie(holder, best) = std::tie(user, rank);
      }
    }
  }
  const auto read = co_await readKeeperOf(tlsRef);
  if (!read) {
    co_return read.error();
  }
  if (const auto keeper = otherShards_.find(marked);
      keeper != otherShards_.end() && keeper->second->settings.tlsSecret == wanted) {
    holder = marked;
  }
  co_return holder == key_ ? "" : holder;
}

Task<runtime::Outcome> Reconciliation::reportNotReady(NotReadyReason notReady) {
  if (!entry_.notReady || *entry_.notReady != notReady) {
    controller_.warn(ref_, resource_->uid, notReady.reason, notReady.message);
    entry_.notReady = std::make_unique<NotReadyReason>(notReady);
  }
  auto status = statusOf(*resource_, notReady);
  const bool written = co_await writeStatus(std::move(status));
  // We do not watch another shard's certificates, so we must poll to learn when one releases the Secret.
  const bool sharded = !controller_.scope().options().selector.empty();
  co_return doneIf(written && !sharded);
}

Task<runtime::Outcome> Reconciliation::reportExclusion() {
  entry_.state.reset();
  entry_.prober.reset();
  entry_.lastRefresh.reset();
  entry_.notReady = std::make_unique<NotReadyReason>(NotReadyReason{
      "Excluded", "its namespace is in the operator's excludedNamespaces, so nothing is renewed or repaired"});
  if (resource_->readyStatus == "Unknown" || !manager_.leads()) {
    co_return runtime::Outcome::done();
  }
  auto patch = exclusionPatch(*resource_, *entry_.notReady, manager_.loop().now());
  const bool written = co_await patchSelf(std::move(patch), std::string("status"));
  co_return doneIf(written);
}

Task<runtime::Outcome> Reconciliation::maintain() {
  bool written = true;
  if (resource_->deletesSecrets) {
    written = co_await setFinalizer(true);
  }
  auto outcome = runtime::Outcome::done();
  const bool onlyStatusIsLeft = std::exchange(entry_.statusPostponed, false) && !entry_.changed;
  if (!onlyStatusIsLeft || !entry_.state->status()) {
    entry_.changed = false;
    auto inputs = context();
    outcome = co_await entry_.state->reconcile(std::move(inputs));
  }
  // The deadline is queued separately, so that a backoff or a long queue cannot delay it.
  if (const auto& next = entry_.state->status()->next) {
    controller_.queue().addAt(key_, next->at, runtime::Priority::Urgent);
  }
  co_await publish();
  const bool owned = co_await updateOwnerReferences();
  // The finalizer stays until the owner references are gone, or a deletion would take the Secrets with it.
  if (owned && !resource_->deletesSecrets) {
    written = co_await setFinalizer(false);
  }
  auto status = statusOf(*resource_, *entry_.state->status(), distributionConditions());
  // A retry would merge with the pass that only writes the status.
  const bool succeeded = written && owned && outcome.kind != runtime::Outcome::Kind::Failed;
  entry_.statusPostponed = !onlyStatusIsLeft && succeeded && postpones(status);
  if (entry_.statusPostponed) {
    // A change during the reconcile may need a repair, although it is usually our own write, seen ahead of its reply.
    controller_.wake(key_, entry_.changed ? runtime::Priority::Urgent : runtime::Priority::Normal);
    co_return outcome;
  }
  const bool reported = co_await writeStatus(std::move(status));
  if (!written || !owned || !reported) {
    const auto& leaf = entry_.state->status()->leaf;
    co_return runtime::Outcome::failedBefore(leaf ? leaf->notAfter : WallTime());
  }
  co_return outcome;
}

bool Reconciliation::postpones(const Json& status) const {
  const auto& current = *entry_.state->status();
  return current.sound && current.idle && current.problem() == nullptr && controller_.queue().depth() >= longBacklog &&
         manager_.leads() && api::statusHashOf(status) != resource_->statusHash;
}

Task<runtime::Outcome> Reconciliation::withdraw() {
  if (!resource_->hasFinalizer() || !manager_.leads()) {
    co_return runtime::Outcome::done();
  }
  const bool informed = co_await readOtherShards();
  if (!informed) {
    co_return runtime::Outcome::failed();
  }
  const auto now = manager_.loop().monotonic();
  entry_.withdrawingSince = entry_.withdrawingSince.value_or(now);
  if (resource_->deletesSecrets) {
    const auto progress = co_await publish();
    const auto waited = now - *entry_.withdrawingSince;
    if ((progress.outOfTime && waited < unpublishingTime) || (progress.retryAfter && waited < foreignWithdrawalTime)) {
      co_return runtime::Outcome::requeueAfter(progress.outOfTime ? 1ms : *progress.retryAfter);
    }
  }
  if (entry_.state && resource_->deletesSecrets) {
    bool withdrawn = false;
    auto inputs = context();
    inputs.intent = {rotation::Intent::Goal::Withdraw, neighboursRoots(targets()),
                     now < *entry_.withdrawingSince + foreignWithdrawalTime};
    inputs.onPlan = [&withdrawn](const secrets::Observation&, const rotation::Plan& plan) {
      withdrawn = !plan.blocked;
    };
    const auto outcome = co_await entry_.state->reconcile(std::move(inputs));
    if (!withdrawn) {
      const auto* problem = entry_.state->status()->problem();
      if (problem == nullptr) {
        co_return outcome;
      }
      auto status = statusOf(
          *resource_, NotReadyReason{"TrustFailed", "the deletion waits until the CA is removed from its targets: " +
                                                        problem->message});
      co_await writeStatus(std::move(status));
      co_return runtime::Outcome::failed();
    }
  }
  bool released = co_await updateOwnerReferences();
  if (released) {
    released = co_await setFinalizer(false);
  }
  co_return doneIf(released);
}

Task<bool> Reconciliation::setFinalizer(bool wanted) {
  if (wanted == resource_->hasFinalizer() || !manager_.leads()) {
    co_return true;
  }
  auto patch = finalizerPatch(*resource_, wanted);
  co_return co_await patchSelf(std::move(patch), std::string());
}

Task<bool> Reconciliation::writeStatus(Json status) {
  entry_.statusHash = api::statusHashOf(status);
  if (entry_.statusHash == resource_->statusHash || !manager_.leads()) {
    co_return true;
  }
  auto patch = statusPatch(*resource_, std::move(status), manager_.loop().now());
  co_return co_await patchSelf(std::move(patch), std::string("status"));
}

Task<bool> Reconciliation::patchSelf(Json patch, std::string subresource) {
  kube::WriteOptions options;
  options.subresource = std::move(subresource);
  options.skipsFieldValidation = true;
  const auto reply = co_await manager_.client().patch(ref_, kube::PatchType::Merge, std::move(patch), options);
  if (reply) {
    resource_ = std::make_shared<const api::ServingCertificate>(api::readServingCertificate(*reply));
    controller_.certificates_.put(*reply);
  } else if (!reply.error().conflict() && !reply.error().notFound()) {
    auto message = reconcile::explainRefusal(ref_, reply.error(), rotation::Dialect::Resource).message;
    if (resource_->deleting && !reply.error().transport()) {
      message += fmt::format(". To delete it without cleaning up, remove its finalizer {} with kubectl edit",
                             api::withdrawFinalizer);
    }
    log::warning(message);
  }
  co_return reply.has_value();
}

} // namespace certkeeper::controllers
