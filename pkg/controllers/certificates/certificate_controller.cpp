#include "controllers/certificates/certificate_controller.hpp"

#include "async/cpu_limit.hpp"
#include "controllers/certificates/reconciliation.hpp"

namespace certkeeper::controllers {
namespace {

constexpr metrics::Family unkept{"certkeeper_servingcertificate_unkept",
                                 "1 for a ServingCertificate that the operator neither issues nor renews, by reason."};

/// A target is often applied just before its certificate, so the warning about a missing one waits this long.
constexpr Duration orphanPatience = 5s;
/// Changes to other namespaces' targets are gathered for this long, so that a thousand of them cost few reconciles.
constexpr Duration foreignTargetDelay = 100ms;

runtime::Query certificatesIn(const Scope& scope) {
  runtime::Query query(api::servingCertificates);
  query.selection.labelSelector = scope.options().selector;
  query.pageSize = longListPage;
  return query;
}

/// Null unless the certificate's `shareCa` is in force.
const api::CaGrant* grantInForce(const api::ServingCertificate* resource) {
  return resource == nullptr || resource->deleting ? nullptr : resource->grant();
}

} // namespace

CertificateController::CertificateController(runtime::Manager& manager, Scope& scope, CertificateOptions options)
    : QueuedController(manager, scope, "certificates"), options_(std::move(options)),
      keySemaphore_(workersForKeys(scope.options().workers, async::offloadThreads())), targetLocks_(manager.loop()),
      members_(manager.loop(), [this](const std::string& key) { wakeForChange(key); }),
      secrets_(
          manager, scope, [this](const std::string& key, runtime::Priority priority) { wakeForChange(key, priority); },
          [this] { startIfSynced(); }),
      targets_(manager, scope, std::bind_front(&CertificateController::targetChanged, this),
               [this] { startIfSynced(); }),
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
          if (const auto state = entry.state.peek()) {
            state->scrape(scrape);
          } else if (entry.notReady) {
            const auto [ns, name] = splitKey(key.view());
            scrape.gauge(unkept, {{"name", name}, {"namespace", ns}, {"reason", entry.notReady->reason}}, 1);
          }
        }
      })) {
  if (options_.readsNamespaces) {
    namespaces_.emplace(manager, scope, std::bind_front(&CertificateController::namespaceChanged, this),
                        [this] { startIfSynced(); });
  }
  if (!options_.publish.from.empty()) {
    publisher_.emplace(manager, scope, options_.publish, *namespaces_, targets_);
  }
  if (options_.publish.clusterTrustBundles) {
    targets_.watch(manager, scope, *targets::kindOf(targets::clusterTrustBundles), [this] {
      startIfSynced();
      wakePublishers();
    });
  }
}

std::string CertificateController::caKeyOf(const std::string& key, const api::ServingCertificate* resource) {
  if (resource == nullptr) {
    return {};
  }
  const auto& settings = resource->settings;
  return runtime::objectKey(settings.caNamespace.empty() ? splitKey(key).first : settings.caNamespace,
                            settings.caSecret);
}

std::set<std::string> CertificateController::secretsOf(const std::string& key,
                                                       const api::ServingCertificate* resource) const {
  if (resource == nullptr) {
    return {};
  }
  const auto ns = splitKey(key).first;
  std::set keys{runtime::objectKey(ns, resource->settings.tlsSecret)};
  if (const auto& password = resource->settings.pkcs12PasswordSecret; !password.empty()) {
    keys.insert(runtime::objectKey(ns, password.substr(0, password.find('/'))));
  }
  if (const auto ca = caKeyOf(key, resource); scope().options().covers(splitKey(ca).first)) {
    keys.insert(ca);
  }
  return keys;
}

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
  if (caKeyOf(key, before) != caKeyOf(key, after)) {
    members_.leave(caKeyOf(key, before), key);
    if (after != nullptr) {
      members_.join(caKeyOf(key, after), key);
    }
  }
  distributionChanged(key, before, after);
  if (after == nullptr) {
    wake(key);
  } else if (before == nullptr || before->uid != after->uid || before->generation != after->generation ||
             before->deleting != after->deleting || before->annotations != after->annotations ||
             before->finalizers != after->finalizers || !isLastWritten(key, *after)) {
    wakeForChange(key);
  }
}

void CertificateController::distributionChanged(const std::string& key, const api::ServingCertificate* before,
                                                const api::ServingCertificate* after) {
  if (after != nullptr && after->distribution) {
    distributors_.insert(key);
  } else {
    distributors_.erase(key);
  }
  const auto* granted = grantInForce(before);
  const auto* grants = grantInForce(after);
  if (granted != nullptr && grants != nullptr && *granted == *grants && before->settings == after->settings) {
    return;
  }
  for (const auto* owner : {before, after}) {
    if (grantInForce(owner) != nullptr) {
      std::ranges::for_each(secrets_.users(caKeyOf(key, owner)), [this](const auto& user) { wakeForChange(user); });
    }
  }
}

void CertificateController::namespaceChanged(const std::string& ns) {
  const auto prefix = ns + '/';
  for (auto entry = entries_.lower_bound(prefix); entry != entries_.end() && entry->first.view().starts_with(prefix);
       ++entry) {
    const auto key = entry->first.str();
    if (const auto resource = certificates_.get(key); resource && !resource->settings.caNamespace.empty()) {
      wakeForChange(key);
    }
  }
  wakePublishers();
}

void CertificateController::wakePublishers() {
  for (const auto& key : distributors_) {
    if (const auto resource = certificates_.get(key); publisher_ && resource && resource->publication() != nullptr) {
      wakeForChange(key, runtime::Priority::Urgent, foreignTargetDelay);
    }
  }
}

bool CertificateController::isLastWritten(const std::string& key, const api::ServingCertificate& resource) const {
  const auto entry = entries_.find(key);
  return entry != entries_.end() && entry->second.statusHash == resource.statusHash;
}

void CertificateController::targetChanged(const targets::Name& name, const TargetIndex::Target* before,
                                          const TargetIndex::Target* after) {
  const bool callsChanged = before == nullptr || after == nullptr || before->configs != after->configs ||
                            before->certificates != after->certificates;
  for (const auto* target : {before, after}) {
    if (target == nullptr || !ready()) {
      continue;
    }
    for (const auto& key : target->certificates) {
      if (name.holdsUpSwitchOf(splitKey(key).first)) {
        wakeForChange(key, runtime::Priority::Repair);
      } else {
        wakeForChange(key, runtime::Priority::Urgent, foreignTargetDelay);
      }
    }
    if (callsChanged && name.kind->callsServer) {
      wakeCertificatesCalledBy(*target);
    }
  }
}

bool CertificateController::hasCertificateFor(const TargetIndex::Target& target, const std::string& host) const {
  const auto& options = scope().options();
  return std::ranges::any_of(target.certificates, [&](const std::string& key) {
    if (const auto entry = entries_.find(key); entry != entries_.end() && entry->second.state) {
      return entry->second.state.peek()->spec().serves(host);
    }
    return !options.selector.empty() || !options.covers(splitKey(key).first) || certificates_.contains(key);
  });
}

void CertificateController::wakeCertificatesCalledBy(const TargetIndex::Target& caller) {
  std::set<std::string> hosts;
  for (const auto& config : caller.configs) {
    const auto host = config.destination.serverName();
    if (!hosts.insert(host).second || hasCertificateFor(caller, host)) {
      continue;
    }
    const auto prefix = config.destination.isService() ? config.destination.ns + '/' : "";
    for (auto entry = entries_.lower_bound(prefix); entry != entries_.end() && entry->first.view().starts_with(prefix);
         ++entry) {
      if (entry->second.state && entry->second.state.peek()->spec().serves(host)) {
        wakeForChange(entry->first.str());
      }
    }
  }
}

void CertificateController::wakeForChange(const std::string& key, runtime::Priority priority, Duration delay) {
  // A target may name a certificate of any namespace.
  if (key == writer_ || !ready() || !scope().options().covers(splitKey(key).first)) {
    return;
  }
  if (const auto resource = certificates_.get(key)) {
    const auto entry = entries_.find(key);
    if (entry != entries_.end()) {
      entry->second.changed = true;
    }
    const bool justIssued = entry != entries_.end() && entry->second.statusPostponed;
    priority = resource->issued || justIssued ? priority : runtime::Priority::Normal;
    if (delay > 0ms) {
      queue().addAfter(key, delay, priority);
    } else {
      wake(key, priority);
    }
  } else {
    queue().addAfter(key, orphanPatience);
  }
}

void CertificateController::warnOfOrphans(const std::string& key) const {
  // With a selector, the certificate may be another operator's.
  if (!scope().options().selector.empty()) {
    return;
  }
  // One line covers all the targets of a missing certificate, and each target is named for its first missing one only.
  const auto missing = [this](const std::string& other) {
    return scope().options().covers(splitKey(other).first) && !certificates_.contains(other);
  };
  auto names = targets_.targetsOf(key);
  std::erase_if(names, [&](const targets::Name& name) {
    const auto target = targets_.find(name);
    const auto first = std::ranges::find_if(target->certificates, missing);
    return first == target->certificates.end() || *first != key;
  });
  if (!names.empty()) {
    log::warning(fmt::format("{} asks for the CA of servingcertificate {}, which does not exist: create it, or correct "
                             "the annotation {}",
                             names.front().text(), key, targets::injectAnnotation),
                 {{"targets", std::to_string(names.size())}});
  }
}

void CertificateController::wakeAll() {
  for (const auto& key : targets_.certificates()) {
    if (scope().options().covers(splitKey(key).first) && !certificates_.contains(key)) {
      queue().addAfter(key, orphanPatience);
    }
  }
  // Issued certificates go first, since any of them may need a repair.
  certificates_.forEach([this](const std::string& key, const api::ServingCertificate& resource) {
    if (resource.issued) {
      // A new leader starts with the work that it saw pending while it was a standby.
      const auto entry = entries_.find(key);
      const auto state = entry == entries_.end() ? nullptr : entry->second.state.peek();
      const bool undone = state && state->status() && !state->status()->idle;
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
  if (known != entries_.end() && (!wanted || known->second.uidHash != std::hash<std::string>()(resource->uid))) {
    entries_.erase(known);
    queue().unschedule(key);
    if (publisher_) {
      publisher_->forget(key);
    }
  }
  auto outcome = runtime::Outcome::done();
  if (wanted) {
    Reconciliation reconciliation(*this, key, resource);
    outcome = co_await reconciliation.run();
    entries_.at(key).state.pack();
  } else if (resource) {
    members_.reportStuck(caKeyOf(key, resource.get()), key, "");
  } else {
    warnOfOrphans(key);
  }
  if (const auto next = keySemaphore_.release(key)) {
    wake(*next, runtime::Priority::Urgent);
  }
  parseCache_.trim(queue().depth() > 0);
  co_return outcome;
}

} // namespace certkeeper::controllers
