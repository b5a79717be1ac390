#include "reconcile/reconciler.hpp"

#include "base/log.hpp"
#include "base/text.hpp"
#include "runtime/cache.hpp"

#include <algorithm>

namespace certkeeper::reconcile {
namespace {

/// A leader writes within milliseconds, so after this long a standby stops waiting for it.
constexpr Duration standbyPatience = 2s;
/// Events expire after an hour, so a lasting problem is reported again after that.
constexpr Duration reminderInterval = 1h;

/// This allows for the reads, keys and writes of the longest ordinary reconcile, and for conflicts.
std::size_t maxRounds(const View& view) { return 64 + 12 * view.targets.size(); }

} // namespace

Task<runtime::Outcome> Reconciler::run() {
  const auto& view = reader_.view();
  reader_.viewCaches();
  if (view.tls.uncertain || view.ca.uncertain) {
    const rotation::Reads reads{.tls = view.tls.uncertain, .ca = true};
    co_await reader_.refresh(reads);
  }
  co_await reader_.readPasswords();
  reporter_.firstIssue = !view.ca.value && !view.tls.value && state_.memory_.history.records.empty();
  plan();
  bool goesOn = true;
  for (std::size_t round = 0; goesOn && plan_.step && mayTakeStep(); ++round) {
    gaveUp_ = round == maxRounds(view);
    if (gaveUp_ || mustYield()) {
      break;
    }
    goesOn = co_await advance();
  }
  unlockTarget();
  co_return finish();
}

void Reconciler::plan() {
  const auto& view = reader_.view();
  const auto writable = [this](const kube::ObjectRef& ref, const std::string& version) {
    const auto until = writer_.blockedUntil(ref, version);
    wakeAt_ = rotation::lesserOfThoseSet(wakeAt_, until);
    return !until;
  };
  plannedAt_ = context_.loop.now();
  wakeAt_.reset();
  const auto monotonicNow = context_.loop.monotonic();
  auto snapshot = view.snapshot(context_.store.trustClock(), monotonicNow);
  snapshot.ca.writable = writable(reader_.caRef, view.ca.version());
  snapshot.tls.writable = writable(reader_.tlsRef, view.tls.version());
  for (std::size_t index = 0; index < view.targets.size(); ++index) {
    const auto& [name, target] = view.targets[index];
    snapshot.targets[index].writable = writable(name.ref(), target.version());
    snapshot.targets[index].ownsField = target.value && target.value->entryToRelease;
    snapshot.targets[index].gate = context_.store.gateOf(spec_, name);
    const bool large = target.value && !target.value->configs.empty() &&
                       target.value->configs.front().bundle.size() > secrets::maxForeignBytes;
    if (large && spec_.targetsOptIn && !name.holdsUpSwitchOf(spec_.ns)) {
      snapshot.targets[index].maxBundleBytes = secrets::maxForeignBytes + context_.store.bytesOfCertificatesIn(name);
    }
  }
  if (view.tls.value) {
    state_.issuances_.see(reader_.tlsRef, view.tls.value->content);
  }
  if (view.ca.value) {
    state_.issuances_.see(reader_.caRef, view.ca.value->content);
    state_.unstored_.reset();
  } else if (state_.unstored_) {
    snapshot.ca.secret = state_.unstored_.get();
  }
  if (context_.ignoresTlsSecret) {
    snapshot.tls = {};
  }
  snapshot.surroundings = context_.surroundings;
  snapshot.comparesSettings = true;
  snapshot.memory = state_.memory_;
  snapshot.rememberedBundle = state_.rememberedBundle_;

  observation_ = secrets::observe(spec_, snapshot, plannedAt_, cache_);
  auto& facts = observation_.facts;
  facts.arrivals = state_.arrivals_.see(facts, view.tls.value ? view.tls.value->uid : "", monotonicNow);
  facts.monotonicNow = monotonicNow;
  plan_ = rotation::plan(spec_, observation_.facts, plannedAt_, context_.intent);
  state_.memory_ = plan_.memory;
  if (const auto& leaf = observation_.facts.tls.leaf) {
    writer_.leafExpiry = leaf->notAfter;
  }
  state_.rememberedBundle_ = observation_.pem(plan_.bundle);
  context_.onPlan(observation_, plan_);
}

bool Reconciler::leaderMayNeverTakeStep() const {
  // During a rolling upgrade the leader's flags may be older than ours, with fewer targets or names, or other keys.
  if (const auto* write = std::get_if<rotation::WriteTarget>(&*plan_.step)) {
    return write->reason == rotation::Reason::TrustMissing;
  }
  const auto& tls = observation_.facts.tls;
  return !spec_.targetsOptIn && tls.owner == rotation::Owner::Us &&
         (plan_.usable ? tls.leaf->missesName : tls.otherLayout);
}

bool Reconciler::mayTakeStep() {
  if (context_.role() == Role::Leader) {
    return true;
  }
  if (!leaderMayNeverTakeStep()) {
    state_.leftToLeaderAt_.reset();
    return false;
  }
  const auto now = context_.loop.monotonic();
  state_.leftToLeaderAt_ = state_.leftToLeaderAt_.value_or(now);
  const auto patientUntil = *state_.leftToLeaderAt_ + standbyPatience;
  // A webhook that has lost its bundle may be refusing writes to the Lease too, so that nobody can lead.
  const auto* write = std::get_if<rotation::WriteTarget>(&*plan_.step);
  if (now >= patientUntil || (write != nullptr && write->restoresLeaf && context_.role() == Role::NoLeader)) {
    return true;
  }
  wakeAt(patientUntil);
  return false;
}

Task<bool> Reconciler::advance() {
  if (const auto shared = sharedTarget(); shared != lockedTarget_) {
    unlockTarget();
    if (shared) {
      co_await context_.targetLocks->lock(*shared, this);
      lockedTarget_ = shared;
      reader_.viewCachedTarget(*shared);
      plan();
      co_return true;
    }
  }
  auto request = secrets::signingRequest(spec_, observation_, *plan_.step, plannedAt_);
  if (request && request->keptKey && !request->keptKey->isWithheld()) {
    newKey_ = request->keptKey;
  }
  if (request && !request->keptKey && !newKey_) {
    co_return co_await makeKey();
  }
  auto reads = plan_.reads;
  reads.tls |= secrets::needsWithheldKey(spec_, observation_);
  if (!reader_.view().live.cover(reads)) {
    const bool read = co_await reader_.refresh(reads);
    if (!read) {
      co_return false;
    }
  } else if (std::holds_alternative<rotation::WriteTarget>(*plan_.step)) {
    co_await writeTargets();
  } else if (request && !(signed_ && request->isMetBy(signed_->request))) {
    co_await sign(std::move(*request));
    co_return true;
  } else {
    std::optional<issuer::Pair> issued;
    if (request) {
      // Never reuse a key: a write that reported an error may have been stored.
      issued = {std::exchange(signed_, std::nullopt)->chain, *std::exchange(newKey_, std::nullopt)};
    }
    co_await writeSecret(std::move(issued));
  }
  plan();
  co_return true;
}

Task<bool> Reconciler::makeKey() {
  const auto algorithm = spec_.keyAlgorithm.value_or(pki::KeyAlgorithm::EcdsaP256);
  if (issuer::isSlow(algorithm) && !context_.mayAwaitKey()) {
    co_return false;
  }
  newKey_ = co_await issuer::generateKey(context_.loop, algorithm);
  if (issuer::isSlow(algorithm)) {
    reader_.keepLive({});
    plan();
  }
  co_return true;
}

Task<> Reconciler::sign(issuer::Request request) {
  auto chain = co_await context_.issuer->sign(request, *newKey_);
  // The targets trust the planned root, and may trust no other.
  if (chain && request.signer && chain->back() != request.signer->chain.back()) {
    chain = fail("the issuer signed under an unexpected root CA, {}", quote(chain->back().subject()));
  }
  if (chain) {
    signed_ = {std::move(request), std::move(*chain)};
  } else {
    const auto& ref = request.signer ? reader_.tlsRef : reader_.caRef;
    writer_.refuse(ref,
                   {"IssueFailed", fmt::format("cannot issue for {}: {}", ref.text(), chain.error().message), true});
  }
  if (context_.issuer->suspends()) {
    reader_.keepLive({});
  }
  if (!chain || context_.issuer->suspends()) {
    plan();
  }
}

runtime::Outcome Reconciler::finish() {
  const auto now = context_.loop.monotonic();
  auto& backoffs = state_.backoffs_;
  if (!plan_.blocked && !plan_.step) {
    std::ranges::for_each(backoffs, [](auto& entry) { entry.second.forgetRefusal(); });
  }
  auto status = statusOf(observation_.facts, plan_, {observation_.notices, reader_.notices(), writer_.refusals()});
  // Thousands of new certificates may not be reconciled again for hours, so their backoffs are freed at once.
  std::erase_if(backoffs,
                [&](const auto& entry) { return entry.second.rested(now) || (reporter_.firstIssue && status.idle); });

  const bool reminds = !state_.status_ || now >= state_.remindedAt_ + reminderInterval;
  state_.remindedAt_ = reminds ? now : state_.remindedAt_;
  reporter_.compare(reminds ? nullptr : &*state_.status_, status);
  reporter_.sendEvents(context_.onEvent);
  log::debug("finished a reconcile",
             {{"secret", runtime::objectKey(spec_.ns, spec_.tlsSecret)},
              {"sound", plan_.sound ? "true" : "false"},
              {"next", plan_.next ? formatTime(plan_.next->at, TimePrecision::Milliseconds) : "none"}});
  if (status.idle) {
    state_.leftToLeaderAt_.reset();
  }
  state_.status_ = std::move(status);

  if (gaveUp_ || reader_.failed()) {
    return runtime::Outcome::failedBefore(writer_.leafExpiry.value_or(WallTime()));
  }
  if (wakeAt_ && (plan_.blocked || plan_.step)) {
    const auto delay = std::max(*wakeAt_ - now, 1ms);
    if (!plan_.next || context_.loop.now() + delay < plan_.next->at) {
      return runtime::Outcome::requeueAfter(delay, runtime::Priority::Urgent);
    }
  }
  return plan_.next ? runtime::Outcome::requeueAt(plan_.next->at, runtime::Priority::Urgent) : runtime::Outcome::done();
}

} // namespace certkeeper::reconcile
