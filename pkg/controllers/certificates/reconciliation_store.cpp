#include "controllers/certificates/reconciliation.hpp"

namespace certkeeper::controllers {
namespace {

/// Other namespaces could keep putting the CA back, so they get only this long to be rid of it.
constexpr Duration foreignWithdrawalTime = 20s;

} // namespace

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

const reconcile::TrustClock& Reconciliation::trustClock() const { return controller_.targets_.trustClock(); }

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

reconcile::RetryPolicy Reconciliation::retryPolicy() const {
  return {QueuedController::firstRetry, QueuedController::firstRetry, QueuedController::longestRetry};
}

bool Reconciliation::mayAwaitKey() { return controller_.keySemaphore_.take(key_, resource_->issued); }

void Reconciliation::complete(secrets::Snapshot& snapshot) const {
  if (contested_) {
    snapshot.tls = {};
  }
  snapshot.resource = ref_.name;
  snapshot.annotations = &resource_->annotations;
  snapshot.servers = entry_.servers;
}

void Reconciliation::review(const secrets::Observation& observation, rotation::Plan& plan) {
  if (withdrawing_) {
    reviewWithdrawal(observation.facts, plan);
    return;
  }
  const auto& spec = entry_.state->spec();
  if (spec.probe && !entry_.prober) {
    auto* controller = &controller_;
    const auto onServers = [controller, key = key_](std::vector<secrets::ServerView> servers) {
      controller->entries_.at(key).servers = std::move(servers);
      controller->wakeForChange(key);
    };
    const auto onEvent = [controller, ref = ref_, uid = entry_.uid](runtime::Event event) {
      std::tie(event.regarding, event.uid) = std::tie(ref, uid);
      controller->manager().events().record(std::move(event));
    };
    entry_.prober = std::make_unique<Prober>(manager_, spec, controller_.options_.probeInterval, onServers, onEvent);
  }
  if (entry_.prober) {
    entry_.prober->review(observation, plan);
  }
}

std::set<rotation::Fingerprint> Reconciliation::neighboursRoots() const {
  std::set<rotation::Fingerprint> roots;
  for (const auto& name : targets()) {
    for (const auto& other : controller_.targets_.certificatesOf(name)) {
      const auto ns = splitKey(other).first;
      const auto resource = neighbour(other);
      if (!resource) {
        continue;
      }
      // After a restart, it may not have had a pass yet.
      const auto stored = secret({kube::resources::secret, ns, resource->settings.tlsSecret}).value;
      auto state =
          secrets::decodeState(stored ? secrets::valueAt(stored->content.annotations, secrets::stateAnnotation) : "")
              .value_or(secrets::State());
      if (const auto entry = controller_.entries_.find(other);
          entry != controller_.entries_.end() && entry->second.state) {
        state.history.merge(entry->second.state->history());
      }
      for (const auto& [root, record] : state.history.records) {
        roots.insert(root);
      }
    }
  }
  return roots;
}

void Reconciliation::reviewWithdrawal(const rotation::Observed& observed, rotation::Plan& plan) {
  const auto spared = neighboursRoots();
  const auto withdrawal = [&](const rotation::Observed& facts) {
    return rotation::planWithdrawal(entry_.state->spec(), facts, manager_.loop().now(), spared);
  };
  // A target that cannot be written keeps the finalizer, unless it is in another namespace.
  const bool inTime = manager_.loop().monotonic() < *entry_.withdrawingSince + foreignWithdrawalTime;
  auto unhindered = observed;
  for (auto& each : unhindered.targets) {
    each.writable = !each.foreign || (each.writable && inTime);
  }
  withdrawn_ = !withdrawal(unhindered);
  plan.step.reset();
  if (auto write = withdrawal(observed)) {
    plan.step.emplace(std::move(*write));
  }
  plan.reads = {};
  plan.blocked = !withdrawn_;
  plan.notices.clear();
}

void Reconciliation::decorate(bool creating, Json& metadata) const {
  metadata["annotations"][secrets::certificateAnnotation] = ref_.name;
  if (creating) {
    metadata["annotations"][createdForAnnotation] = ref_.name;
    if (resource_->deletesAll) {
      metadata["ownerReferences"].push_back(ownerReference(ref_.name, *resource_));
    }
  }
}

Task<kube::Reply<Json>> Reconciliation::create(kube::Client& client, const kube::ObjectRef& secret, Json body) {
  // Our roles name no Secret, and a POST costs the API server a third less than an apply.
  body["apiVersion"] = secret.resource.apiVersion();
  body["kind"] = secret.resource.kind;
  body["metadata"]["name"] = secret.name;
  return client.create(secret.resource, secret.ns, std::move(body));
}

void Reconciliation::record(runtime::Event event, bool firstIssue) {
  // The status tells of a first issue, and thousands of them would only crowd out other Events.
  if (!firstIssue) {
    std::tie(event.regarding, event.uid) = std::tie(ref_, entry_.uid);
    manager_.events().record(std::move(event));
  }
}

} // namespace certkeeper::controllers
