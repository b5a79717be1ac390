#include "reconcile/reconciler.hpp"

#include "base/log.hpp"
#include "runtime/cache.hpp"

namespace certkeeper::reconcile {
namespace {

/// A leader writes in milliseconds. After this long a standby stops waiting for one.
constexpr Duration standbyPatience = 2s;

/// Events expire after an hour, so a pass after that tells of a standing problem again.
constexpr Duration reminderInterval = 1h;

/// A pass does not see what changes meanwhile, so other namespaces must not make it long.
constexpr int foreignWritesPerPass = 16;

/// Reads, keys and writes of the longest honest pass, with room for conflicts.
std::size_t roundsFor(const View& view) { return 48 + 12 * view.targets.size(); }

bool isSlow(pki::KeyAlgorithm algorithm) {
  using enum pki::KeyAlgorithm;
  return algorithm == Rsa2048 || algorithm == Rsa3072 || algorithm == Rsa4096;
}

} // namespace

Task<runtime::Outcome> Reconciler::run() {
  viewCaches();
  if (view_.tls.uncertain || view_.ca.uncertain) {
    const rotation::Reads reads{.tls = view_.tls.uncertain, .ca = true};
    const bool read = co_await refresh(reads);
    failed_ = !read;
  }
  firstIssue_ = !view_.ca.value && !view_.tls.value && state_.memory_.history.records.empty();
  look();
  for (std::size_t round = 0; plan_.step && mayTakeStep(); ++round) {
    if (round == roundsFor(view_)) {
      failed_ = true;
      break;
    }
    if (foreignWrites_ == foreignWritesPerPass) {
      wakeAt(manager_.loop().monotonic());
      break;
    }
    if (stepNeedsKey() && !newKey_) {
      const bool made = co_await makeKey();
      if (!made) {
        break;
      }
    } else if (view_.live.cover(plan_.reads)) {
      co_await takeStep();
    } else {
      const bool read = co_await refresh(plan_.reads);
      if (!read) {
        failed_ = true;
        break;
      }
      look();
    }
  }
  co_return finish();
}

bool Reconciler::writable(const kube::ObjectRef& ref, const std::string& version) {
  const auto backoff = state_.backoffs_.find(ref.text());
  if (backoff == state_.backoffs_.end()) {
    return true;
  }
  if (backoff->second.open(version, manager_.loop().monotonic()) && !unwritable_.contains(backoff->first)) {
    return true;
  }
  wakeAt(backoff->second.opensAt(version));
  return false;
}

void Reconciler::look() {
  auto& loop = manager_.loop();
  plannedAt_ = loop.now();
  wakeAt_.reset();
  auto snapshot = view_.snapshot(store_.trustClock(), loop.monotonic());
  snapshot.ca.writable = writable(caRef_, view_.ca.version());
  snapshot.tls.writable = writable(tlsRef_, view_.tls.version());
  for (std::size_t index = 0; index < view_.targets.size(); ++index) {
    const auto& [name, target] = view_.targets[index];
    snapshot.targets[index].writable = writable(name.ref(), target.version());
  }
  snapshot.memory = state_.memory_;
  if (state_.rememberedBundle_) {
    snapshot.rememberedBundle = *state_.rememberedBundle_;
  }
  store_.complete(snapshot);

  observation_ = secrets::observe(spec_, snapshot, plannedAt_, cache_);
  plan_ = rotation::plan(spec_, observation_.facts, plannedAt_);
  state_.memory_ = plan_.memory;
  rememberBundle();
  store_.review(observation_, plan_);
}

void Reconciler::rememberBundle() {
  auto bundle = observation_.pem(plan_.bundle);
  if (const auto& tls = view_.tls.value) {
    const auto stored = tls->content.data.find(spec_.keys.bundle);
    if (stored != tls->content.data.end() && stored->second == bundle) {
      state_.rememberedBundle_ = {tls, &stored->second};
      return;
    }
  }
  state_.rememberedBundle_ = std::make_shared<const std::string>(std::move(bundle));
}

bool Reconciler::leaderMayNeverTakeStep() const {
  // Its flags may be older than ours, with fewer targets or names, or other keys.
  if (const auto* write = std::get_if<rotation::WriteTarget>(&*plan_.step)) {
    return write->reason == rotation::Reason::TrustMissing;
  }
  const auto& tls = observation_.facts.tls;
  return !spec_.targetsOptIn && tls.owner == rotation::Owner::Us &&
         (plan_.usable ? tls.leaf->missesName : tls.otherLayout);
}

bool Reconciler::mayTakeStep() {
  if (manager_.leads()) {
    return true;
  }
  if (!leaderMayNeverTakeStep()) {
    state_.leftToLeaderAt_.reset();
    return false;
  }
  const auto now = manager_.loop().monotonic();
  state_.leftToLeaderAt_ = state_.leftToLeaderAt_.value_or(now);
  const auto patientUntil = *state_.leftToLeaderAt_ + standbyPatience;
  // The webhook that has lost its bundle may be refusing the leader's Lease too.
  const auto* write = std::get_if<rotation::WriteTarget>(&*plan_.step);
  if (now >= patientUntil || (write != nullptr && write->restoresLeaf && manager_.leaderless())) {
    return true;
  }
  wakeAt(patientUntil);
  return false;
}

bool Reconciler::stepNeedsKey() const {
  const auto* ca = std::get_if<rotation::WriteCa>(&*plan_.step);
  const auto* tls = std::get_if<rotation::WriteTls>(&*plan_.step);
  return (ca != nullptr && ca->signer == rotation::WriteCa::SignerFrom::New) || (tls != nullptr && tls->leaf);
}

Task<bool> Reconciler::makeKey() {
  const auto algorithm = spec_.keyAlgorithm.value_or(pki::KeyAlgorithm::EcdsaP256);
  if (!isSlow(algorithm)) {
    newKey_ = pki::PrivateKey::generate(algorithm);
    co_return true;
  }
  if (!store_.mayAwaitKey()) {
    co_return false;
  }
  // Shared, since a shutdown may destroy this pass before the thread is done.
  const auto key = std::make_shared<std::optional<pki::PrivateKey>>();
  const std::function<void()> generate = [key, algorithm] { *key = pki::PrivateKey::generate(algorithm); };
  co_await manager_.loop().offload(generate);
  newKey_ = std::move(*key);
  // Seconds may have passed.
  view_.live = {};
  look();
  co_return true;
}

std::vector<rotation::Notice> Reconciler::refusals() {
  using rotation::Notice;
  std::vector<Notice> notices = observation_.notices;
  const auto add = [&](const kube::ObjectRef& ref, Notice::Phase phase, bool foreign) {
    const auto backoff = state_.backoffs_.find(ref.text());
    if (backoff == state_.backoffs_.end()) {
      return;
    }
    if (!plan_.blocked && !plan_.step) {
      backoff->second.forgetRefusal();
    } else if (const auto& refusal = backoff->second.refusal()) {
      const auto severity = refusal->lasting ? Notice::Severity::Lasting : Notice::Severity::Problem;
      notices.push_back({foreign ? Notice::Severity::Warning : severity, phase, refusal->code, refusal->message});
    }
  };
  add(caRef_, Notice::Phase::Ca, false);
  for (const auto& [name, target] : view_.targets) {
    add(name.ref(), Notice::Phase::Trust, !name.holdsUpSwitchOf(spec_.ns));
  }
  add(tlsRef_, Notice::Phase::Leaf, false);
  std::erase_if(state_.backoffs_,
                [now = manager_.loop().monotonic()](const auto& entry) { return entry.second.rested(now); });
  return notices;
}

runtime::Outcome Reconciler::finish() {
  auto status = statusOf(observation_.facts, plan_, refusals());
  auto& loop = manager_.loop();
  const bool afresh = !state_.status_ || loop.monotonic() >= state_.remindedAt_ + reminderInterval;
  if (afresh) {
    state_.remindedAt_ = loop.monotonic();
  }
  reporter_.compare(afresh ? nullptr : &*state_.status_, status);
  reporter_.sendEvents(store_);
  log::debug("ended a pass", {{"secret", runtime::objectKey(spec_.ns, spec_.tlsSecret)},
                              {"sound", plan_.sound ? "true" : "false"},
                              {"next", plan_.next ? formatTime(plan_.next->at, TimePrecision::Milliseconds) : "none"}});
  // A first issue says nothing of rivals, and thousands of certificates may have no other pass for hours.
  if (firstIssue_ && status.idle) {
    state_.backoffs_.clear();
  }
  state_.status_ = std::move(status);
  if (state_.status_->idle) {
    state_.leftToLeaderAt_.reset();
  }

  if (failed_) {
    return runtime::Outcome::failed();
  }
  if (wakeAt_ && (plan_.blocked || plan_.step)) {
    const auto delay = std::max(*wakeAt_ - loop.monotonic(), 1ms);
    if (!plan_.next || loop.now() + delay < plan_.next->at) {
      return runtime::Outcome::requeueAfter(delay, runtime::Priority::Urgent);
    }
  }
  return plan_.next ? runtime::Outcome::requeueAt(plan_.next->at, runtime::Priority::Urgent) : runtime::Outcome::done();
}

} // namespace certkeeper::reconcile
