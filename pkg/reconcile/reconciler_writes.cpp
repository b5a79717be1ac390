// Turns the plan's step into writes.

#include "reconcile/reconciler.hpp"
#include "secrets/self_signed.hpp"

namespace certkeeper::reconcile {
namespace {

/// Planning takes longer with more targets, so one plan is reused for this long while targets are written.
constexpr Duration batchTime = 250ms;
/// Other namespaces' targets get this long in each reconcile, unless a Secret or another target changes first.
constexpr Duration foreignBatchTime = 2s;

bool isShared(const NamedTarget& target) { return target.second.value->certificates.size() > 1; }

} // namespace

bool Reconciler::mustYield() {
  const auto* write = std::get_if<rotation::WriteTarget>(&*plan_.step);
  if (write == nullptr || !spec_.targetsOptIn || !observation_.facts.targets[write->index].foreign()) {
    return false;
  }
  const auto now = context_.loop.monotonic();
  if (!foreignWritesUntil_ || now < *foreignWritesUntil_) {
    return false;
  }
  wakeAt(now);
  return true;
}

std::optional<targets::Name> Reconciler::sharedTarget() const {
  const auto* write = std::get_if<rotation::WriteTarget>(&*plan_.step);
  if (write == nullptr) {
    return std::nullopt;
  }
  const auto& target = reader_.view().targets[write->index];
  return isShared(target) ? std::optional(target.first) : std::nullopt;
}

void Reconciler::unlockTarget() {
  if (const auto name = std::exchange(lockedTarget_, std::nullopt)) {
    context_.targetLocks->unlock(*name, this);
  }
}

Task<> Reconciler::writeTargets() {
  const auto& view = reader_.view();
  const auto began = context_.loop.monotonic();
  const auto targetCount = view.targets.size();
  const auto& first = std::get<rotation::WriteTarget>(*plan_.step);
  const bool foreign = spec_.targetsOptIn && observation_.facts.targets[first.index].foreign();
  if (foreign && !foreignWritesUntil_) {
    const auto untilDeadline = plan_.next ? plan_.next->at - plannedAt_ : foreignBatchTime;
    foreignWritesUntil_ = began + std::min(foreignBatchTime, untilDeadline);
  }
  const auto until = foreign ? *foreignWritesUntil_ : began + batchTime;
  const auto watched = foreign ? reader_.versionsBesides({}) : LiveReader::Versions();

  bool stored = co_await writeTarget(first);
  for (const auto& step : plan_.moreTargets) {
    const bool planHolds = stored && view.targets.size() == targetCount && view.live.cover(plan_.reads);
    if (!planHolds || lockedTarget_ || isShared(view.targets[step.index]) || context_.role() != Role::Leader ||
        context_.loop.monotonic() >= until || reader_.changedSince(watched)) {
      break;
    }
    stored = co_await writeTarget(step);
  }
  if (reader_.changedSince(watched)) {
    foreignWritesUntil_ = began;
  }
}

Task<bool> Reconciler::writeTarget(rotation::WriteTarget step) {
  const auto [name, target] = reader_.view().targets[step.index];
  std::vector<targets::ClientConfig> changed;
  for (const auto index : observation_.configsOf[step.index]) {
    const auto& bundle = step.bundles[changed.size()];
    changed.emplace_back(target.value->configs[index]).bundle = observation_.pem(bundle);
  }
  auto patch = step.reason == rotation::Reason::FieldReleased
                   ? targets::releaseFields(target.version(), *target.value->entryToRelease)
                   : name.kind->write(target.version(), changed);
  Write write{name.ref(), target.value, step.reason, std::move(patch),
              step.restoresLeaf && name.holdsUpSwitchOf(spec_.ns)};
  const bool stored = co_await writer_.write(std::move(write));
  if (stored) {
    reporter_.wroteTarget(name, step);
    for (const auto& root : step.removes) {
      ++state_.memory_.removals[{root, name.text()}];
    }
    if (step.crowdedOut > 0) {
      state_.memory_.thinnedTargets.insert(name.text());
    }
  }
  co_return stored;
}

secrets::SecretChange Reconciler::contentsOfStep(std::optional<issuer::Pair>& issued) {
  const auto* ca = std::get_if<rotation::WriteCa>(&*plan_.step);
  const auto* tls = std::get_if<rotation::WriteTls>(&*plan_.step);
  if (spec_.selfSigned && ca != nullptr) {
    return secrets::stagedContents(spec_, observation_, *ca, *issued);
  }
  if (spec_.selfSigned && tls->leaf) {
    issued = observation_.signers.at(tls->leaf->signer.id);
  }
  auto change = ca != nullptr ? secrets::caContents(spec_, observation_, *ca, issued)
                              : secrets::tlsContents(spec_, observation_, *tls, issued);
  if (issued) {
    cache_.know(issued->chain.front());
    cache_.know(*change.data.at(ca != nullptr ? secrets::privateKeyKey : spec_.keys.key), issued->key);
  }
  return change;
}

Task<> Reconciler::writeSecret(std::optional<issuer::Pair> issued) {
  const auto* ca = std::get_if<rotation::WriteCa>(&*plan_.step);
  const bool isCa = ca != nullptr;
  const auto reason = std::visit([](const auto& step) { return step.reason; }, *plan_.step);
  const auto change = contentsOfStep(issued);
  const auto judged = (isCa ? reader_.view().ca : reader_.view().tls).value;
  // Pods would mount a Secret that has no tls.crt yet, so the new certificate waits in memory until it is trusted. A
  // crash only leaves an unused root in the targets.
  if (spec_.selfSigned && isCa && !judged) {
    state_.unstored_ = std::make_shared<const secrets::SecretData>(secrets::asNewSecret(change));
    co_return;
  }
  Write write{isCa ? reader_.caRef : reader_.tlsRef,
              judged,
              reason,
              {kube::PatchType::Merge, secretBody(change, judged.get())}};
  for (const auto& metadata : {spec_.metadata, context_.metadata, judged ? Json() : context_.createMetadata}) {
    if (!metadata.is_null() && !(isCa && ca->onlyHistory)) {
      write.patch.body["metadata"].merge_patch(metadata);
    }
  }
  // A self-signed certificate was issued when it was stored as the successor, unless it had no Secret to wait in.
  const bool wasStoredBefore = issued && spec_.selfSigned && !isCa && judged;
  if (issued && !wasStoredBefore) {
    write.issuance = describeIssuance(write, issued->chain);
  }

  const bool stored = co_await writer_.write(std::move(write));
  if (stored) {
    reporter_.wroteSecret(isCa, reason, issued ? &issued->chain.front() : nullptr);
    if (wasStoredBefore) {
      reporter_.switchedToSuccessor(issued->chain.front());
    }
    // An admission policy may have stored other values, which writing again would not change.
    (isCa ? state_.memory_.appliedCaSettings : state_.memory_.appliedTlsSettings) |=
        reason == rotation::Reason::SettingsChanged;
    if (isCa && issued && !judged && spec_.namesCaSecret) {
      reporter_.createdNamedCa();
    }
    // Until this write, another replica could sign with the previous CA, which may retire next.
    reader_.keepLive({.targets = true, .tls = !isCa || !observation_.facts.ca.holdsPreviousKey, .ca = true});
  }
}

} // namespace certkeeper::reconcile
