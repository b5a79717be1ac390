#include "controllers/declared/reconciliation.hpp"

#include "controllers/certificate/informers.hpp"
#include "rotation/spread.hpp"

namespace certkeeper::controllers {
namespace {

/// Behind so many, a first status goes to the back of the queue. Pods wait for the others' Secrets, and a status costs
/// the API server more than both Secrets do.
constexpr std::size_t longBacklog = 100;

/// Backs off after a failure; otherwise the pass's own outcome stands.
runtime::Outcome unless(bool succeeded, runtime::Outcome outcome) {
  return succeeded ? outcome : runtime::Outcome::failed();
}

} // namespace

Reconciliation::Reconciliation(DeclaredCertificates& controller, std::string key,
                               std::shared_ptr<const Declaration> declaration)
    : controller_(controller), manager_(controller.manager()), key_(std::move(key)),
      ref_(servingCertificates, splitKey(key_).first, splitKey(key_).second), declaration_(std::move(declaration)),
      tenant_(controller.tenants_[key_]) {
  tenant_.uid = declaration_->uid;
}

Task<runtime::Outcome> Reconciliation::run() {
  if (controller_.scope().excludes(ref_.ns) && !declaration_->deleting) {
    co_return co_await reportExclusion();
  }
  auto obstacle = prepareKeeper();
  if (!obstacle) {
    const auto holder = co_await findHolder();
    contested_ = !holder.empty();
    if (contested_ && !declaration_->deleting) {
      obstacle = Obstacle{
          "SecretConflict",
          fmt::format(
              "secret {} is kept by servingcertificate {}, which came first: set spec.tlsSecret to another name",
              runtime::objectKey(ref_.ns, declaration_->settings.tlsSecret), holder)};
    }
  }
  if (obstacle) {
    tenant_.keeper.reset();
    tenant_.prober.reset();
  } else {
    tenant_.obstacle.reset();
  }
  auto work = declaration_->deleting ? withdraw() : (obstacle ? standAside(*obstacle) : keep());
  co_return co_await std::move(work);
}

std::optional<Obstacle> Reconciliation::prepareKeeper() {
  if (tenant_.keeper && tenant_.generation == declaration_->generation) {
    return std::nullopt;
  }
  auto settings = declaration_->settings;
  if (settings.clusterDomain.empty()) {
    settings.clusterDomain = controller_.options_.clusterDomain;
  }
  auto spec = rotation::resolve(settings, ref_.ns, rotation::Dialect::Resource);
  if (!spec) {
    return Obstacle{"InvalidSpec", spec.error().message};
  }
  spec->spread = rotation::spreadOf(key_);
  spec->targetsOptIn = true;
  tenant_.generation = declaration_->generation;
  tenant_.prober.reset();
  tenant_.servers = spec->probe ? std::nullopt : std::optional(std::vector<rotation::ServerView>());
  if (tenant_.keeper) {
    tenant_.keeper->respecify(std::move(settings), std::move(*spec));
  } else {
    tenant_.keeper.emplace(std::move(settings), std::move(*spec));
  }
  return std::nullopt;
}

Task<std::string> Reconciliation::findHolder() {
  const auto& wanted = declaration_->settings.tlsSecret;
  const kube::ObjectRef tlsRef(kube::resources::secret, ref_.ns, wanted);
  const auto stored = secret(tlsRef).value;
  const auto marked = runtime::objectKey(
      ref_.ns, stored ? rotation::valueAt(stored->content.annotations, rotation::certificateAnnotation) : "");

  // The Secret's own word counts most, then a status, then age, and then who came to us first.
  std::string holder;
  std::tuple<bool, bool, WallTime> best;
  for (const auto& user : controller_.secrets_.users(cacheKey(tlsRef))) {
    const auto other = controller_.certificates_.get(user);
    if (other && other->settings.tlsSecret == wanted) {
      if (const std::tuple rank(user != marked, !other->holdsSecret, other->createdAt); holder.empty() || rank < best) {
        std::tie(holder, best) = std::tie(user, rank);
      }
    }
  }
  const kube::ObjectRef markedRef(servingCertificates, ref_.ns, splitKey(marked).second);
  const bool mayBeInOtherShard = !controller_.scope().options().selector.empty() &&
                                 kube::isDnsSubdomain(markedRef.name) && !controller_.certificates_.get(marked);
  if (mayBeInOtherShard) {
    const auto live = co_await manager_.client().get(markedRef);
    if (live ? readDeclaration(*live).settings.tlsSecret == wanted : !live.error().notFound()) {
      holder = marked;
    }
  }
  co_return holder == key_ ? "" : holder;
}

Task<runtime::Outcome> Reconciliation::standAside(Obstacle obstacle) {
  if (!tenant_.obstacle || *tenant_.obstacle != obstacle) {
    controller_.warn(ref_, declaration_->uid, obstacle.reason, obstacle.message);
    tenant_.obstacle = std::make_unique<Obstacle>(obstacle);
  }
  auto status = statusOf(*declaration_, obstacle);
  const bool written = co_await writeStatus(std::move(status));
  // No event tells when another operator's certificate lets go of a Secret.
  const bool sharded = !controller_.scope().options().selector.empty();
  co_return unless(written && !sharded, runtime::Outcome::done());
}

Task<runtime::Outcome> Reconciliation::reportExclusion() {
  tenant_.keeper.reset();
  tenant_.prober.reset();
  tenant_.obstacle = std::make_unique<Obstacle>(
      Obstacle{"Excluded", "its namespace is in the operator's excludedNamespaces, so nothing is renewed or repaired"});
  if (declaration_->readyStatus == "Unknown" || !manager_.leads()) {
    co_return runtime::Outcome::done();
  }
  auto patch = exclusionPatch(*declaration_, *tenant_.obstacle, manager_.loop().now());
  const bool written = co_await patchSelf(std::move(patch), std::string("status"));
  co_return unless(written, runtime::Outcome::done());
}

Task<runtime::Outcome> Reconciliation::keep() {
  bool written = true;
  if (declaration_->deletesAll) {
    written = co_await setFinalizer(true);
  }
  auto outcome = runtime::Outcome::done();
  const bool onlyStatusIsOwed = std::exchange(tenant_.statusOwed, false) && !tenant_.changed;
  if (!onlyStatusIsOwed || !tenant_.keeper->standing()) {
    tenant_.changed = false;
    outcome = co_await tenant_.keeper->reconcile(manager_, *this);
    tenant_.statusOwed = written && postponesStatus();
  }
  // No backoff or backlog may make the certificate miss its own deadline.
  if (const auto& next = tenant_.keeper->standing()->next) {
    controller_.queue().addAt(key_, next->at, runtime::Priority::Urgent);
  }
  if (tenant_.statusOwed) {
    // A change during the pass may need a repair, though it is mostly our own write, seen ahead of its reply.
    controller_.wake(key_, tenant_.changed ? runtime::Priority::Urgent : runtime::Priority::Normal);
    co_return outcome;
  }
  const bool owned = co_await settleOwnership();
  // Until then, a deletion would take the Secrets with it.
  if (owned && !declaration_->deletesAll) {
    written = co_await setFinalizer(false);
  }
  auto status = statusOf(*declaration_, *tenant_.keeper->standing());
  const bool reported = co_await writeStatus(std::move(status));
  co_return unless(written && owned && reported, outcome);
}

bool Reconciliation::postponesStatus() const {
  const auto& standing = *tenant_.keeper->standing();
  return !declaration_->issued && standing.sound && standing.idle && controller_.queue().depth() >= longBacklog;
}

Task<runtime::Outcome> Reconciliation::withdraw() {
  if (!declaration_->hasFinalizer() || !manager_.leads()) {
    co_return runtime::Outcome::done();
  }
  const bool informed = co_await learnOtherShards();
  if (!informed) {
    co_return runtime::Outcome::failed();
  }
  if (tenant_.keeper && declaration_->deletesAll) {
    withdrawing_ = true;
    tenant_.withdrawingSince = tenant_.withdrawingSince.value_or(manager_.loop().monotonic());
    const auto outcome = co_await tenant_.keeper->reconcile(manager_, *this);
    if (!withdrawn_) {
      const auto* problem = tenant_.keeper->standing()->problem();
      if (problem == nullptr) {
        co_return outcome;
      }
      auto status = statusOf(*declaration_, Obstacle{"TrustFailed", "cannot withdraw the CA yet: " + problem->message});
      co_await writeStatus(std::move(status));
      co_return runtime::Outcome::failed();
    }
  }
  bool released = co_await settleOwnership();
  if (released) {
    released = co_await setFinalizer(false);
  }
  co_return unless(released, runtime::Outcome::done());
}

Task<bool> Reconciliation::setFinalizer(bool wanted) {
  if (wanted == declaration_->hasFinalizer() || !manager_.leads()) {
    co_return true;
  }
  auto patch = finalizerPatch(*declaration_, wanted);
  co_return co_await patchSelf(std::move(patch), std::string());
}

Task<bool> Reconciliation::writeStatus(kube::Json status) {
  tenant_.statusHash = statusHashOf(status);
  if (tenant_.statusHash == declaration_->statusHash || !manager_.leads()) {
    co_return true;
  }
  auto patch = statusPatch(*declaration_, std::move(status), manager_.loop().now());
  co_return co_await patchSelf(std::move(patch), std::string("status"));
}

Task<bool> Reconciliation::patchSelf(kube::Json patch, std::string subresource) {
  kube::WriteOptions options;
  options.subresource = std::move(subresource);
  options.skipsFieldValidation = true;
  const auto reply = co_await manager_.client().patch(ref_, kube::PatchType::Merge, std::move(patch), options);
  if (reply) {
    declaration_ = std::make_shared<const Declaration>(readDeclaration(*reply));
    controller_.certificates_.in(ref_.ns).put(*reply);
  } else if (!reply.error().conflict() && !reply.error().notFound()) {
    auto message = explainRefusal(ref_, reply.error()).message;
    if (declaration_->deleting && !reply.error().transport()) {
      message += fmt::format(". Or let it go: remove its finalizer {} with kubectl edit", withdrawFinalizer);
    }
    log::warning(message);
  }
  co_return reply.has_value();
}

} // namespace certkeeper::controllers
