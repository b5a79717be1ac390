#include "controllers/certmanager/cert_manager_controller.hpp"

#include "api/certmanager/metrics.hpp"
#include "async/cpu_limit.hpp"
#include "base/file.hpp"
#include "controllers/certmanager/certificate_sync.hpp"
#include "pki/bundle.hpp"
#include "reconcile/informers.hpp"

namespace certkeeper::controllers {
namespace {

/// A target is often applied just before its Certificate, so the warning about a missing one waits this long.
constexpr Duration missingSourcePatience = 5s;
/// A kubelet updates the file of the API server's CA without telling us.
constexpr Duration apiServerCaInterval = 1min;

} // namespace

CertManagerController::CertManagerController(runtime::Manager& manager, Scope& scope, CertManagerLeases& leases,
                                             certmanager::Options options, kube::Source apiServerCa)
    : QueuedController(manager, scope, "cert-manager"), leases_(leases), apiServerCa_(std::move(apiServerCa)),
      keySemaphore_(workersForKeys(scope.options().workers, async::offloadThreads())),
      members_(manager.loop(), [this](const std::string& key) { wakeForChange(key); }),
      caches_(manager, scope, std::move(options), std::bind_front(&CertManagerController::wakeForChange, this),
              [this] { startIfSynced(); }),
      copier_(manager, scope, caches_, [this] { return mayWrite(); }),
      metrics_(manager.registry().collect(std::bind_front(&CertManagerController::scrape, this))) {
  leases.listen([this] { leasesChanged(); });
}

void CertManagerController::leasesChanged() {
  if (!ready()) {
    startIfSynced();
  } else {
    wakeAll();
  }
}

void CertManagerController::scrape(metrics::Scrape& scrape) const {
  caches_.forEachCertificate([&scrape](const auto&, const auto& each) { certmanager::scrapeStatus(scrape, each); });
  caches_.forEachIssuer([&scrape](const auto& each) { certmanager::scrapeStatus(scrape, each); });
  certmanager::scrapeClock(scrape, manager().loop().now());
  for (const auto& [key, entry] : entries_) {
    if (const auto state = entry.state.peek()) {
      state->scrape(scrape);
    }
  }
}

void CertManagerController::wakeForChange(const std::string& key, runtime::Priority priority) {
  if (!ready()) {
    return;
  }
  const auto work = WorkKey::parse(key);
  if (!work.ns.empty() && !scope().options().covers(work.ns)) {
    return;
  }
  if (work.kind != WorkKey::Kind::Certificate) {
    wake(key, priority);
  } else if (const auto certificate = caches_.certificate(key); certificate || entries_.contains(key)) {
    wake(key, certificate && certificate->status.revision == 0 ? runtime::Priority::Normal : priority);
  } else {
    queue().addAfter(key, missingSourcePatience);
  }
}

void CertManagerController::wakeAll() {
  // All Certificates are registered before the first plan. Otherwise a CA could rotate without waiting for some.
  caches_.forEachCertificate([this](const std::string& key, const certmanager::Certificate& certificate) {
    if (leases_.free() && !entries_.contains(key)) {
      enrol(key, certificate);
    }
    wakeForChange(key);
  });
  caches_.forEachIssuer([this](const certmanager::Issuer& issuer) { wake(WorkKey::of(issuer.ref()).text()); });
  for (const auto& key : caches_.targets().certificates()) {
    wakeForChange(key);
  }
}

Task<runtime::Outcome> CertManagerController::reconcile(std::string key) {
  auto work = WorkKey::parse(key);
  auto outcome = runtime::Outcome::done();
  const bool served = mayWrite() && !scope().excludes(work.ns);
  if (work.kind == WorkKey::Kind::Certificate) {
    outcome = co_await syncCertificate(std::move(key));
  } else if (served && work.kind == WorkKey::Kind::Issuer) {
    outcome = co_await syncIssuer(std::move(work));
  } else if (served && work.kind == WorkKey::Kind::Secret) {
    outcome = co_await injectFromSecret(std::move(work));
  } else if (served) {
    outcome = co_await injectFromApiServer(std::move(key));
  }
  parseCache_.trim(queue().depth() > 0);
  co_return outcome;
}

CertManagerController::Entry& CertManagerController::enrol(const std::string& key,
                                                           const certmanager::Certificate& certificate) {
  const auto uidHash = std::hash<std::string>()(certificate.uid);
  auto& entry = entries_.try_emplace(key, Entry{uidHash, manager().loop().monotonic()}).first->second;
  const auto found = caches_.topCaOf(certificate);
  if (const auto top = found ? *found : ""; top != entry.topCa) {
    members_.leave(std::exchange(entry.topCa, top).str(), key);
    if (!top.empty()) {
      members_.join(top, key);
    }
    // The Certificates that this one signs now have a different root too.
    caches_.wakeUsersOf(certificate.secret(), key);
  }
  return entry;
}

void CertManagerController::forget(const std::string& key) {
  if (const auto entry = entries_.extract(key)) {
    members_.leave(entry.mapped().topCa.str(), key);
    caches_.follow(key, {});
    queue().unschedule(key);
  }
}

Task<runtime::Outcome> CertManagerController::syncCertificate(std::string key) {
  const auto certificate = caches_.certificate(key);
  const auto known = entries_.find(key);
  const bool wasKnown = known != entries_.end();
  // While cert-manager runs it changes the objects, so we forget our state and read it again afterwards.
  const bool wanted = certificate && !certificate->deleting && leases_.free();
  if (wasKnown && (!wanted || known->second.uidHash != std::hash<std::string>()(certificate->uid))) {
    forget(key);
  }
  auto outcome = runtime::Outcome::done();
  if (wanted) {
    CertificateSync sync(*this, key, certificate);
    outcome = co_await sync.run();
    entries_.at(key).state.pack();
  } else if (!certificate && !wasKnown && scope().options().selector.empty()) {
    warnOfUnserved(key, "certificate " + key, "does not exist: create it, or correct the annotation");
  }
  if (const auto next = keySemaphore_.release(key)) {
    wake(*next, runtime::Priority::Urgent);
  }
  co_return outcome;
}

Task<runtime::Outcome> CertManagerController::syncIssuer(WorkKey key) {
  using enum certmanager::Issuer::Type;
  const auto ref = key.ref();
  const auto issuer = caches_.issuer(ref);
  const auto secretRef = issuer ? issuer->secret(caches_.options().clusterResourceNamespace) : kube::ObjectRef();
  // Operators that serve some namespaces each may differ on where a ClusterIssuer's Secret is, and must not fight.
  const bool ours = issuer && issuer->type != Other && scope().options().covers(secretRef.ns) &&
                    (scope().options().covers(ref.ns) || caches_.isUsed(*issuer));
  const bool readsSecret = ours && issuer->type == Ca;
  caches_.follow(key.text(), readsSecret ? std::vector{secretRef} : std::vector<kube::ObjectRef>());
  if (!ours) {
    co_return runtime::Outcome::done();
  }
  reconcile::Cached<reconcile::StoredSecret> secret;
  if (readsSecret) {
    secret = co_await caches_.load(secretRef);
  }
  const secrets::SecretView view{secret.value ? &secret.value->content : nullptr, secret.unreadable};
  const auto verdict = certmanager::judgeIssuer(*issuer, secretRef, view);
  const auto status = certmanager::nextStatus(*issuer, verdict, manager().loop().now());
  bool written = true;
  if (status != issuer->status && mayWrite()) {
    auto patch = certmanager::statusPatch(*issuer, status);
    written = co_await caches_.patchStatus(ref, std::move(patch));
    // The Events of a cluster-scoped object go to the namespace `default`.
    if (written && !verdict.message.empty() && scope().options().covers(ref.ns.empty() ? "default" : ref.ns)) {
      const auto type = verdict.ready ? runtime::Event::Type::Normal : runtime::Event::Type::Warning;
      manager().events().record({ref, issuer->uid, type, verdict.reason, "Verify", verdict.message});
    }
  }
  co_return written && !secret.uncertain ? runtime::Outcome::done() : runtime::Outcome::failed();
}

Task<runtime::Outcome> CertManagerController::injectFromSecret(WorkKey key) {
  const auto ref = key.ref();
  const auto text = key.text();
  const bool askedFor = !caches_.targets().targetsOf(text).empty();
  caches_.follow(text, askedFor ? std::vector{ref} : std::vector<kube::ObjectRef>());
  if (!askedFor) {
    co_return runtime::Outcome::done();
  }
  const auto secret = co_await caches_.load(ref);
  if (!secret.value) {
    co_return secret.uncertain ? runtime::Outcome::failed() : runtime::Outcome::done();
  }
  if (!certmanager::allowsDirectInjection(secret.value->content)) {
    warnOfUnserved(text, ref.text(),
                   fmt::format("does not allow injection: annotate the Secret with {}=true",
                               certmanager::allowInjectionAnnotation));
    co_return runtime::Outcome::done();
  }
  // A Certificate of ours writes these targets itself, ahead of its Secret.
  const auto owner = caches_.ownerOf(ref);
  const auto entry = owner ? entries_.find(reconcile::cacheKey(owner->ref())) : entries_.end();
  if (entry != entries_.end() && entry->second.state) {
    co_return runtime::Outcome::done();
  }
  std::string pem(secrets::valueAt(secret.value->content.data, secrets::bundleKey));
  if (const auto cas = pki::parseCertificates(pem); !cas) {
    warnOfUnserved(text, ref.text(), fmt::format("has no usable CA: its ca.crt {}", cas.error().message));
  }
  co_return co_await copier_.copy(text, std::move(pem));
}

Task<runtime::Outcome> CertManagerController::injectFromApiServer(std::string key) {
  if (caches_.targets().targetsOf(key).empty()) {
    co_return runtime::Outcome::done();
  }
  const auto pem = apiServerCa_.file.empty() ? Result<std::string>(apiServerCa_.data)
                                             : readFile(apiServerCa_.file, pki::maxFileBytes);
  if (!pem || pem->empty()) {
    warnOfUnserved(key, "the API server",
                   pem ? "is not in the operator's kubeconfig: set certificate-authority there"
                       : "cannot be read: " + pem.error().message);
    co_return pem ? runtime::Outcome::done() : runtime::Outcome::failed();
  }
  queue().addAfter(key, apiServerCaInterval);
  co_return co_await copier_.copy(key, *pem);
}

void CertManagerController::warnOfUnserved(const std::string& key, const std::string& source,
                                           std::string_view cause) const {
  if (const auto names = caches_.targets().targetsOf(key); !names.empty() && leases_.free()) {
    log::warning(fmt::format("{} asks for the CA of {}, which {}", names.front().text(), source, cause),
                 {{"targets", std::to_string(names.size())}});
  }
}

} // namespace certkeeper::controllers
