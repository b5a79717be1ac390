#include "controllers/declared/reconciliation.hpp"

namespace certkeeper::controllers {
namespace {

/// Other namespaces could keep putting the CA back, so they get only this long to be rid of it.
constexpr Duration foreignWithdrawalTime = 20s;

} // namespace

Cached<StoredSecret> Reconciliation::secret(const kube::ObjectRef& ref) const { return controller_.secrets_.get(ref); }

std::vector<rotation::TargetName> Reconciliation::targets() const {
  auto names = controller_.targets_.targetsOf(key_);
  std::erase_if(names,
                [this](const auto& name) { return name.ns != ref_.ns && controller_.scope().excludes(name.ns); });
  return names;
}

Cached<StoredTarget> Reconciliation::target(const rotation::TargetName& name) const {
  return controller_.targets_.get(name, key_);
}

const TrustClock& Reconciliation::trustClock() const { return controller_.targets_.trustClock(); }

void Reconciliation::put(const kube::ObjectRef& ref, const kube::Json& object) {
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

RetryPolicy Reconciliation::retryPolicy() const {
  return {QueuedController::firstRetry, QueuedController::firstRetry, QueuedController::longestRetry};
}

bool Reconciliation::mayAwaitKey() { return controller_.keyTurns_.take(key_, declaration_->issued); }

void Reconciliation::complete(rotation::Snapshot& snapshot) const {
  if (contested_) {
    snapshot.tls = {};
  }
  snapshot.resource = ref_.name;
  snapshot.annotations = &declaration_->annotations;
  snapshot.servers = tenant_.servers;
}

void Reconciliation::review(const rotation::Observation& observation, rotation::Plan& plan) {
  if (withdrawing_) {
    reviewWithdrawal(observation.facts, plan);
    return;
  }
  const auto& spec = tenant_.keeper->spec();
  if (spec.probe && !tenant_.prober) {
    auto* controller = &controller_;
    const auto onServers = [controller, key = key_](std::vector<rotation::ServerView> servers) {
      controller->tenants_.at(key).servers = std::move(servers);
      controller->wakeForChange(key);
    };
    const auto onEvent = [controller, ref = ref_, uid = tenant_.uid](runtime::Event event) {
      std::tie(event.regarding, event.uid) = std::tie(ref, uid);
      controller->manager().events().record(std::move(event));
    };
    tenant_.prober = std::make_unique<Prober>(manager_, spec, controller_.options_.probeInterval, onServers, onEvent);
  }
  if (tenant_.prober) {
    tenant_.prober->review(observation, plan);
  }
}

std::set<rotation::Fingerprint> Reconciliation::neighboursRoots() const {
  std::set<rotation::Fingerprint> roots;
  for (const auto& name : targets()) {
    for (const auto& other : controller_.targets_.certificatesOf(name)) {
      const auto ns = splitKey(other).first;
      const auto declaration = neighbour(other);
      if (!declaration) {
        continue;
      }
      // After a restart, it may not have had a pass yet.
      const auto stored = secret({kube::resources::secret, ns, declaration->settings.tlsSecret}).value;
      auto state =
          rotation::decodeState(stored ? rotation::valueAt(stored->content.annotations, rotation::stateAnnotation) : "")
              .value_or(rotation::State());
      if (const auto tenant = controller_.tenants_.find(other);
          tenant != controller_.tenants_.end() && tenant->second.keeper) {
        state.ledger.merge(tenant->second.keeper->ledger());
      }
      for (const auto& [root, authority] : state.ledger.authorities) {
        roots.insert(root);
      }
    }
  }
  return roots;
}

void Reconciliation::reviewWithdrawal(const rotation::Observed& observed, rotation::Plan& plan) {
  const auto spared = neighboursRoots();
  const auto withdrawal = [&](const rotation::Observed& facts) {
    return rotation::planWithdrawal(tenant_.keeper->spec(), facts, manager_.loop().now(), spared);
  };
  // A target that cannot be written keeps the finalizer, unless it is in another namespace.
  const bool inTime = manager_.loop().monotonic() < *tenant_.withdrawingSince + foreignWithdrawalTime;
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

void Reconciliation::decorate(bool creating, kube::Json& metadata) const {
  metadata["annotations"][rotation::certificateAnnotation] = ref_.name;
  if (creating) {
    metadata["annotations"][createdForAnnotation] = ref_.name;
    if (declaration_->deletesAll) {
      metadata["ownerReferences"].push_back(ownerReference(ref_.name, *declaration_));
    }
  }
}

Task<kube::Reply<kube::Json>> Reconciliation::create(kube::Client& client, const kube::ObjectRef& secret,
                                                     kube::Json body) {
  // Our roles name no Secret, and a POST costs the API server a third less than an apply.
  body["apiVersion"] = secret.resource.apiVersion();
  body["kind"] = secret.resource.kind;
  body["metadata"]["name"] = secret.name;
  return client.create(secret.resource, secret.ns, std::move(body));
}

void Reconciliation::record(runtime::Event event, bool firstIssue) {
  // The status tells of a first issue, and thousands of them would only crowd out other Events.
  if (!firstIssue) {
    std::tie(event.regarding, event.uid) = std::tie(ref_, tenant_.uid);
    manager_.events().record(std::move(event));
  }
}

} // namespace certkeeper::controllers
