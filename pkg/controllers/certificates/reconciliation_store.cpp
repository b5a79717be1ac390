#include "controllers/certificates/reconciliation.hpp"
#include "reconcile/informers.hpp"

namespace certkeeper::controllers {

reconcile::Cached<reconcile::StoredSecret> Reconciliation::secret(const kube::ObjectRef& ref) const {
  return controller_.secrets_.get(ref);
}

std::vector<targets::Name> Reconciliation::targets() const {
  auto names = controller_.targets_.targetsOf(key_);
  std::erase_if(names,
                [this](const auto& name) { return name.ns != ref_.ns && controller_.scope().excludes(name.ns); });
  return names;
}

reconcile::Cached<reconcile::StoredTarget> Reconciliation::target(const targets::Name& name) const {
  return controller_.targets_.get(name, key_);
}

std::vector<reconcile::NamedTarget> Reconciliation::callers() const {
  const auto& spec = entry_.state->spec();
  std::map<targets::Name, reconcile::Cached<reconcile::StoredTarget>> found;
  for (const auto* hosts : {&spec.dnsNames, &spec.ips}) {
    for (const auto& host : *hosts) {
      for (const auto& name : controller_.targets_.callersOf(host)) {
        const auto caller = controller_.targets_.find(name);
        // A Service in another namespace is not ours, whatever names the certificate claims.
        const auto callsUs = [&](const targets::ClientConfig& config) {
          return config.destination.serverName() == host &&
                 (!config.destination.isService() || config.destination.ns == ref_.ns);
        };
        if (caller && !std::ranges::binary_search(caller->certificates, key_) &&
            !controller_.hasCertificateFor(*caller, host) && std::ranges::any_of(caller->configs, callsUs)) {
          found[name].value = caller;
        }
      }
    }
  }
  return {found.begin(), found.end()};
}

rotation::Gate Reconciliation::gateOf(const secrets::Spec& spec, const targets::Name& name) const {
  const auto gate = secrets::gateOf(spec, name);
  // This depends on the certificate's spec and not on the target's annotations, which any namespace can forge.
  const auto& publisher = controller_.publisher_;
  const bool published = publisher && publisher->publishes(key_, resource_->publication(), name);
  return published && gate == rotation::Gate::None ? rotation::Gate::Bounded : gate;
}

std::size_t Reconciliation::bytesOfCertificatesIn(const targets::Name& name) const {
  // Anyone can make up the names of certificates that we cannot see, so those get only a limited allowance.
  constexpr std::size_t bytesOfUnseenBundle = 4096;
  constexpr std::size_t maxUnseen = 64;
  std::size_t unseen = 0;
  const auto& options = controller_.scope().options();
  std::size_t bytes = 0;
  for (const auto& key : controller_.targets_.certificatesOf(name)) {
    const auto ns = splitKey(key).first;
    const auto other = options.covers(ns) ? controller_.certificates_.get(key) : nullptr;
    if (const auto stored = other ? secret({kube::resources::secret, ns, other->settings.tlsSecret}).value : nullptr) {
      // The Secret's data holds the bundle and more, which allows for a retired CA that has yet to leave the target.
      for (const auto& [dataKey, value] : stored->content.data) {
        bytes += value.size();
      }
    } else if (other || !options.selector.empty() || !options.covers(ns)) {
      ++unseen;
    }
  }
  return bytes + std::min(unseen, maxUnseen) * bytesOfUnseenBundle;
}

reconcile::TrustClock& Reconciliation::trustClock() { return controller_.targets_.trustClock(); }

void Reconciliation::put(const kube::ObjectRef& ref, const Json& object) {
  controller_.writer_ = key_;
  if (ref.resource == kube::resources::secret) {
    controller_.secrets_.put(ref, object);
  } else {
    controller_.targets_.put(ref, object);
  }
  controller_.writer_.clear();
}

void Reconciliation::putAbsent(const kube::ObjectRef& ref, const std::string& believed) {
  if (ref.resource == kube::resources::secret) {
    controller_.secrets_.putAbsent(ref, believed);
  } else {
    controller_.targets_.putAbsent(ref, believed);
  }
}

reconcile::Context Reconciliation::context() {
  auto context = reconcile::contextOf(manager_, *this);
  context.surroundings = {ref_.name, resource_->annotations, entry_.servers};
  context.surroundings.members = controller_.members_.membersOf(caKey());
  context.surroundings.self = key_;
  context.declaration = {ref_.text(), resource_->generation, resource_->requesters};
  if (usesForeignCa()) {
    context.issuer = this;
  }
  context.ignoresTlsSecret = contested_;
  context.retry = {QueuedController::firstRetry, QueuedController::firstRetry, QueuedController::longestRetry};
  context.metadata["annotations"][secrets::certificateAnnotation] = ref_.name;
  context.createMetadata["annotations"][secrets::createdForAnnotation] = ref_.name;
  if (resource_->deletesSecrets) {
    context.createMetadata["ownerReferences"].push_back(ownerReference(ref_.name, *resource_));
  }
  context.createsByPost = true;
  context.parseCache = &controller_.parseCache_;
  context.targetLocks = &controller_.targetLocks_;
  context.mayAwaitKey = [this] { return controller_.keySemaphore_.take(key_, resource_->issued); };
  context.onPlan = [this](const secrets::Observation& observation, const rotation::Plan& plan) {
    // The CA may have become shared during this reconcile. Another follows then.
    if (observation.facts.members) {
      controller_.members_.report(caKey(), key_, plan);
    }
    probe(observation, plan);
    refreshMounts(plan);
  };
  context.onEvent = [this](runtime::Event event, bool firstIssue) {
    // The status reports a first issue, and thousands of them would crowd out other Events.
    if (!firstIssue) {
      std::tie(event.regarding, event.uid) = std::tie(ref_, resource_->uid);
      manager_.events().record(std::move(event));
    }
  };
  return context;
}

void Reconciliation::probe(const secrets::Observation& observation, const rotation::Plan& plan) {
  const auto& spec = entry_.state->spec();
  if (spec.probe && !entry_.prober) {
    auto* controller = &controller_;
    const auto onServers = [controller, key = key_](std::vector<secrets::ServerView> servers) {
      controller->entries_.at(key).servers = std::move(servers);
      controller->wakeForChange(key);
    };
    const auto onEvent = [controller, ref = ref_, uid = resource_->uid](runtime::Event event) {
      std::tie(event.regarding, event.uid) = std::tie(ref, uid);
      controller->manager().events().record(std::move(event));
    };
    entry_.prober = std::make_unique<Prober>(manager_, spec, controller_.options_.probeInterval, onServers, onEvent);
  }
  if (entry_.prober) {
    entry_.prober->review(observation, plan);
  }
}

void Reconciliation::refreshMounts(const rotation::Plan& plan) {
  const auto& spec = entry_.state->spec();
  const bool wanted = resource_->settings.refreshMounts && manager_.leads();
  const auto stored = wanted ? secret(reconcile::secretRef(spec, spec.tlsSecret)).value : nullptr;
  if (!stored) {
    entry_.lastRefresh.reset();
    return;
  }
  auto& mounts = controller_.mounts_;
  if (!mounts) {
    mounts.emplace(manager_.loop(), manager_.client(), manager_.registry(), controller_.scope().options().workers);
  }
  const auto onEvent = [events = &manager_.events(), ref = ref_, uid = resource_->uid](runtime::Event event) {
    std::tie(event.regarding, event.uid) = std::tie(ref, uid);
    events->record(std::move(event));
  };
  mounts->review(entry_.lastRefresh, spec, stored->content, plan, onEvent);
}

std::set<rotation::Fingerprint> Reconciliation::rootsOf(const std::string& key,
                                                        const api::ServingCertificate& resource) const {
  // After a restart the certificate may not have been reconciled yet, so its Secret is read too.
  const auto stored = secret({kube::resources::secret, splitKey(key).first, resource.settings.tlsSecret}).value;
  auto state = stored ? stored->content.state.value_or(secrets::State()) : secrets::State();
  if (const auto entry = controller_.entries_.find(key); entry != controller_.entries_.end() && entry->second.state) {
    state.history.merge(entry->second.state.peek()->history());
  }
  std::set<rotation::Fingerprint> roots;
  for (const auto& [root, record] : state.history.records) {
    roots.insert(root);
  }
  return roots;
}

std::set<rotation::Fingerprint> Reconciliation::neighboursRoots(const std::vector<targets::Name>& names) const {
  std::set<rotation::Fingerprint> roots;
  for (const auto& name : names) {
    for (const auto& other : controller_.targets_.certificatesOf(name)) {
      if (const auto resource = neighbour(other)) {
        roots.merge(rootsOf(other, *resource));
      }
    }
  }
  return roots;
}

} // namespace certkeeper::controllers
