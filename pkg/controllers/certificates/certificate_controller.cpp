#include "controllers/certificates/certificate_controller.hpp"

#include "controllers/certificates/reconciliation.hpp"

namespace certkeeper::controllers {
namespace {

constexpr metrics::Family unkept{"certkeeper_servingcertificate_unkept",
                                 "1 for a ServingCertificate that the operator does not keep, by reason."};

/// A target is often applied just before its certificate.
constexpr Duration orphanPatience = 5s;

runtime::Query certificatesIn(const Scope& scope) {
  runtime::Query query(api::servingCertificates);
  query.selection.labelSelector = scope.options().selector;
  query.selection.skipKeys = {"managedFields"};
  return query;
}

std::set<std::string> secretsOf(const std::string& key, const api::ServingCertificate* resource) {
  if (resource == nullptr) {
    return {};
  }
  const auto ns = splitKey(key).first;
  return {runtime::objectKey(ns, resource->settings.caSecret), runtime::objectKey(ns, resource->settings.tlsSecret)};
}

} // namespace

CertificateController::CertificateController(runtime::Manager& manager, Scope& scope, CertificateOptions options)
    : QueuedController(manager, scope, "certificates"), options_(std::move(options)),
      keySemaphore_(static_cast<std::size_t>(std::max(scope.options().workers / 4, 1))),
      secrets_(
          manager, scope, [this](const std::string& key) { wakeForChange(key); }, [this] { startIfSynced(); }),
      targets_(
          manager, scope, [this](const std::string& key) { wakeForChange(key); }, [this] { startIfSynced(); }),
      certificates_(manager, scope, certificatesIn(scope), api::readServingCertificate,
                    std::bind_front(&CertificateController::resourceChanged, this),
                    [this] {
                      warnIfCrdIsMissing(certificates_.unknownResource());
                      for (const auto& ns : this->scope().options().watchedNamespaces()) {
                        if (certificates_.synced(ns)) {
                          secrets_.watchOthers(ns);
                        }
                      }
                      startIfSynced();
                    }),
      metrics_(manager.registry().collect([this](metrics::Scrape& scrape) {
        for (const auto& [key, entry] : entries_) {
          if (entry.state) {
            entry.state->scrape(scrape);
          } else if (entry.notReady) {
            const auto [ns, name] = splitKey(key);
            scrape.gauge(unkept, {{"name", name}, {"namespace", ns}, {"reason", entry.notReady->reason}}, 1);
          }
        }
      })) {}

void CertificateController::resourceChanged(const std::string& key, const api::ServingCertificate* before,
                                            const api::ServingCertificate* after) {
  const auto used = secretsOf(key, before);
  const auto wanted = secretsOf(key, after);
  for (const auto& secret : used) {
    if (!wanted.contains(secret)) {
      secrets_.removeUser(secret, key);
    }
  }
  for (const auto& secret : wanted) {
    if (!used.contains(secret)) {
      secrets_.addUser(secret, key);
    }
  }
  if (after == nullptr) {
    wake(key);
  } else if (before == nullptr || before->uid != after->uid || before->generation != after->generation ||
             before->deleting != after->deleting || before->annotations != after->annotations ||
             before->finalizers != after->finalizers || !isLastWritten(key, *after)) {
    wakeForChange(key);
  }
}

bool CertificateController::isLastWritten(const std::string& key, const api::ServingCertificate& resource) const {
  const auto entry = entries_.find(key);
  return entry != entries_.end() && entry->second.statusHash == resource.statusHash;
}

void CertificateController::wakeForChange(const std::string& key) {
  // A target may name a certificate of any namespace.
  if (key == writer_ || !ready() || !scope().options().covers(splitKey(key).first)) {
    return;
  }
  if (const auto resource = certificates_.get(key)) {
    const auto entry = entries_.find(key);
    if (entry != entries_.end()) {
      entry->second.changed = true;
    }
    const bool justIssued = entry != entries_.end() && entry->second.statusOwed;
    wake(key, resource->issued || justIssued ? runtime::Priority::Urgent : runtime::Priority::Normal);
  } else {
    queue().addAfter(key, orphanPatience);
  }
}

void CertificateController::warnOfOrphans(const std::string& key) const {
  // With a selector, it may be another operator's.
  if (scope().options().selector.empty()) {
    for (const auto& target : targets_.targetsOf(key)) {
      log::warning(fmt::format("{} asks for the CA of servingcertificate {}, which does not exist: create it, or "
                               "correct the annotation {}",
                               target.text(), key, injectAnnotation));
    }
  }
}

void CertificateController::wakeAll() {
  for (const auto& key : targets_.certificates()) {
    if (scope().options().covers(splitKey(key).first) && !certificates_.get(key)) {
      queue().addAfter(key, orphanPatience);
    }
  }
  // Those that are issued go first: any of them may need a repair.
  certificates_.forEach([this](const std::string& key, const api::ServingCertificate& resource) {
    if (resource.issued) {
      // A new leader begins with what it saw undone while it stood by.
      const auto entry = entries_.find(key);
      const bool undone = entry != entries_.end() && entry->second.state && entry->second.state->status() &&
                          !entry->second.state->status()->idle;
      wake(key, undone ? runtime::Priority::Urgent : runtime::Priority::Normal);
    }
  });
  certificates_.forEach([this](const std::string& key, const api::ServingCertificate&) { wake(key); });
}

Task<runtime::Outcome> CertificateController::reconcile(std::string key) {
  const auto resource = certificates_.get(key);
  const auto known = entries_.find(key);
  // In an excluded namespace, a finalizer still runs, and a status must not go on saying that all is well.
  const bool wanted =
      resource && (resource->deleting || !resource->readyStatus.empty() || !scope().excludes(splitKey(key).first));
  if (known != entries_.end() && (!wanted || known->second.uid != resource->uid)) {
    entries_.erase(known);
    queue().unschedule(key);
  }
  auto outcome = runtime::Outcome::done();
  if (wanted) {
    Reconciliation reconciliation(*this, key, resource);
    outcome = co_await reconciliation.run();
  } else if (!resource) {
    warnOfOrphans(key);
  }
  if (const auto next = keySemaphore_.release(key)) {
    wake(*next, runtime::Priority::Urgent);
  }
  co_return outcome;
}

} // namespace certkeeper::controllers
