#include "controllers/certmanager/bundle_copier.hpp"

#include "pki/bundle.hpp"
#include "rotation/history.hpp"

namespace certkeeper::controllers {
namespace {

struct BundlePatch {
  targets::Patch patch;
  rotation::Reason reason = rotation::Reason::TrustMissing;
};

std::optional<BundlePatch> bundlePatchFor(const targets::Kind& kind, const reconcile::StoredTarget& target,
                                          const pki::Certificates& cas, WallTime now) {
  std::vector<targets::ClientConfig> changed;
  for (const auto& config : target.configs) {
    if (auto merged = certmanager::mergeBundle(config.bundle, cas, now)) {
      changed.emplace_back(config).bundle = std::move(*merged);
    }
  }
  if (!changed.empty()) {
    return BundlePatch{kind.write(target.resourceVersion, changed)};
  }
  if (target.entryToRelease) {
    return BundlePatch{targets::releaseFields(target.resourceVersion, *target.entryToRelease),
                       rotation::Reason::FieldReleased};
  }
  return std::nullopt;
}

} // namespace

Task<runtime::Outcome> BundleCopier::copy(std::string key, std::string pem) {
  const auto cas = pki::parseCertificates(pem);
  std::optional<MonotonicTime> retryAt;
  const auto names = cas ? caches_.targets().targetsOf(key) : std::vector<targets::Name>();
  for (const auto& name : names) {
    const auto next = co_await copyTo(key, name, *cas);
    retryAt = rotation::lesserOfThoseSet(retryAt, next);
  }
  const auto now = manager_.loop().monotonic();
  std::erase_if(backoffs_, [now](const auto& entry) { return entry.second.rested(now); });
  if (!retryAt) {
    co_return runtime::Outcome::done();
  }
  co_return runtime::Outcome::requeueAfter(std::max(*retryAt - now, 1ms), runtime::Priority::Urgent);
}

bool BundleCopier::serves(const std::string& key, const reconcile::StoredTarget& target) const {
  // The API server's CA has no namespace, so we serve a target that asks for it if it calls a Service in our scope.
  const auto callsOurNamespace = [this](const auto& config) { return scope_.options().covers(config.destination.ns); };
  return WorkKey::parse(key).kind != WorkKey::Kind::ApiServer || std::ranges::any_of(target.configs, callsOurNamespace);
}

Task<std::optional<MonotonicTime>> BundleCopier::copyTo(std::string key, targets::Name name, pki::Certificates cas) {
  auto& loop = manager_.loop();
  const auto target = caches_.targets().get(name, key).value;
  auto write = target && mayWrite_() && serves(key, *target) ? bundlePatchFor(*name.kind, *target, cas, loop.now())
                                                             : std::nullopt;
  if (!write) {
    co_return std::nullopt;
  }
  const auto& version = target->resourceVersion;
  if (const auto opensAt = backoffs_[name].opensAt(version); opensAt > loop.monotonic()) {
    co_return opensAt;
  }
  const auto ref = name.ref();
  const auto reply = co_await manager_.client().patch(ref, write->patch.type, std::move(write->patch.body));
  auto& backoff = backoffs_[name];
  if (!reply) {
    const auto refusal = reconcile::explainRefusal(ref, reply.error(), rotation::Dialect::CertManager);
    if (!reply.error().conflict() && !reply.error().notFound() && !backoff.refusal()) {
      log::warning(refusal.message, {{"reason", refusal.code}});
    }
    const reconcile::RetryPolicy retry;
    backoff.refused(refusal, version, retry.firstTransient, retry.longest, loop.monotonic());
    co_return backoff.opensAt(version);
  }
  log::info("wrote the CA bundle", {{"target", name.text()}, {"reason", std::string(rotation::name(write->reason))}});
  if (backoff.wrote(version, kube::resourceVersionOf(*reply), write->reason, loop.monotonic())) {
    log::warning(fmt::format("another client keeps undoing certkeeper's writes to {}, so certkeeper now writes it at "
                             "most once a second: stop it "
                             "from managing the CA bundle",
                             name.text()),
                 {{"reason", "Rival"}});
  }
  // This wakes the key again, since we may now have to give up the field.
  caches_.put("", ref, *reply);
  co_return std::nullopt;
}

} // namespace certkeeper::controllers
