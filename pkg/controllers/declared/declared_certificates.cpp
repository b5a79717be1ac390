#include "controllers/declared/declared_certificates.hpp"

#include "controllers/declared/reconciliation.hpp"

namespace certkeeper::controllers {
namespace {

constexpr metrics::Family unkept{"certkeeper_servingcertificate_unkept",
                                 "1 for a ServingCertificate that the operator does not keep, by reason."};

/// A target is often applied just before its certificate.
constexpr Duration orphanPatience = 5s;

runtime::Query certificatesIn(const Scope& scope) {
  runtime::Query query(servingCertificates);
  query.selection.labelSelector = scope.options().selector;
  query.selection.skipKeys = {"managedFields"};
  return query;
}

std::set<std::string> secretsOf(const std::string& key, const Declaration* declaration) {
  if (declaration == nullptr) {
    return {};
  }
  const auto ns = splitKey(key).first;
  return {runtime::objectKey(ns, declaration->settings.caSecret),
          runtime::objectKey(ns, declaration->settings.tlsSecret)};
}

} // namespace

DeclaredCertificates::DeclaredCertificates(runtime::Manager& manager, Scope& scope, DeclaredOptions options)
    : QueuedController(manager, scope, "certificates"), options_(std::move(options)),
      keyTurns_(static_cast<std::size_t>(std::max(scope.options().workers / 4, 1))),
      secrets_(
          manager, scope, [this](const std::string& key) { wakeForChange(key); }, [this] { startIfSynced(); }),
      targets_(
          manager, scope, [this](const std::string& key) { wakeForChange(key); }, [this] { startIfSynced(); }),
      certificates_(manager, scope, certificatesIn(scope), readDeclaration,
                    std::bind_front(&DeclaredCertificates::declarationChanged, this),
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
        for (const auto& [key, tenant] : tenants_) {
          if (tenant.keeper) {
            tenant.keeper->scrape(scrape);
          } else if (tenant.obstacle) {
            const auto [ns, name] = splitKey(key);
            scrape.gauge(unkept, {{"name", name}, {"namespace", ns}, {"reason", tenant.obstacle->reason}}, 1);
          }
        }
      })) {}

void DeclaredCertificates::declarationChanged(const std::string& key, const Declaration* before,
                                              const Declaration* after) {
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

bool DeclaredCertificates::isLastWritten(const std::string& key, const Declaration& declaration) const {
  const auto tenant = tenants_.find(key);
  return tenant != tenants_.end() && tenant->second.statusHash == declaration.statusHash;
}

void DeclaredCertificates::wakeForChange(const std::string& key) {
  // A target may name a certificate of any namespace.
  if (key == writer_ || !ready() || !scope().options().covers(splitKey(key).first)) {
    return;
  }
  if (const auto declaration = certificates_.get(key)) {
    const auto tenant = tenants_.find(key);
    if (tenant != tenants_.end()) {
      tenant->second.changed = true;
    }
    const bool justIssued = tenant != tenants_.end() && tenant->second.statusOwed;
    wake(key, declaration->issued || justIssued ? runtime::Priority::Urgent : runtime::Priority::Normal);
  } else {
    queue().addAfter(key, orphanPatience);
  }
}

void DeclaredCertificates::warnOfOrphans(const std::string& key) const {
  // With a selector, it may be another operator's.
  if (scope().options().selector.empty()) {
    for (const auto& target : targets_.targetsOf(key)) {
      log::warning(fmt::format("{} asks for the CA of servingcertificate {}, which does not exist: create it, or "
                               "correct the annotation {}",
                               target.text(), key, injectAnnotation));
    }
  }
}

void DeclaredCertificates::wakeAll() {
  for (const auto& key : targets_.certificates()) {
    if (scope().options().covers(splitKey(key).first) && !certificates_.get(key)) {
      queue().addAfter(key, orphanPatience);
    }
  }
  // Those that are issued go first: any of them may need a repair.
  certificates_.forEach([this](const std::string& key, const Declaration& declaration) {
    if (declaration.issued) {
      // A new leader begins with what it saw undone while it stood by.
      const auto tenant = tenants_.find(key);
      const bool undone = tenant != tenants_.end() && tenant->second.keeper && tenant->second.keeper->standing() &&
                          !tenant->second.keeper->standing()->idle;
      wake(key, undone ? runtime::Priority::Urgent : runtime::Priority::Normal);
    }
  });
  certificates_.forEach([this](const std::string& key, const Declaration&) { wake(key); });
}

Task<runtime::Outcome> DeclaredCertificates::reconcile(std::string key) {
  const auto declaration = certificates_.get(key);
  const auto known = tenants_.find(key);
  // In an excluded namespace, a finalizer still runs, and a status must not go on saying that all is well.
  const bool wanted = declaration && (declaration->deleting || !declaration->readyStatus.empty() ||
                                      !scope().excludes(splitKey(key).first));
  if (known != tenants_.end() && (!wanted || known->second.uid != declaration->uid)) {
    tenants_.erase(known);
    queue().unschedule(key);
  }
  auto outcome = runtime::Outcome::done();
  if (wanted) {
    Reconciliation reconciliation(*this, key, declaration);
    outcome = co_await reconciliation.run();
  } else if (!declaration) {
    warnOfOrphans(key);
  }
  if (const auto next = keyTurns_.release(key)) {
    wake(*next, runtime::Priority::Urgent);
  }
  co_return outcome;
}

} // namespace certkeeper::controllers
