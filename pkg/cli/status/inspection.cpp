#include "cli/status/inspection.hpp"

#include "cli/status/member_finder.hpp"

namespace certkeeper::status {
namespace {

/// A forbidden read is passed on to the planner as an unreadable object. Any other error fails the command.
template <class T>
Result<reconcile::Cached<T>> toCached(const kube::ObjectRef& ref, const kube::Reply<Json>& object,
                                      const std::function<T(const Json&)>& read, WallTime& changedAt) {
  if (!object && !object.error().forbidden()) {
    return fail("cannot read {}: {}", ref.text(), object.error().message);
  }
  reconcile::Cached<T> result;
  if (!object) {
    result.unreadable = "cannot be read: " + object.error().message;
  } else if (!object->is_null()) {
    result.value = std::make_shared<const T>(read(*object));
    changedAt = std::max(changedAt, lastChangeOf(*object));
  }
  return result;
}

Task<Result<>> readObjects(Reader& reader, Inspection& inspection) {
  const auto& spec = inspection.config.spec;
  auto& view = inspection.view;
  for (const auto& name : spec.targets) {
    const auto ref = name.ref();
    const auto object = co_await reader.get(ref);
    const auto target = toCached<reconcile::StoredTarget>(
        ref, object, std::bind_front(reconcile::readTarget, name.kind), inspection.changedAt);
    if (!target) {
      co_return target.error();
    }
    if (target->value || !target->unreadable.empty()) {
      view.targets.emplace_back(name, *target);
    }
  }
  for (auto* into : {&view.tls, &view.ca}) {
    const auto ref = into == &view.tls ? reconcile::secretRef(spec, spec.tlsSecret) : reconcile::caSecretRef(spec);
    const auto object = co_await reader.get(ref);
    const auto secret = toCached<reconcile::StoredSecret>(ref, object, reconcile::readSecret, inspection.changedAt);
    if (!secret) {
      co_return secret.error();
    }
    *into = *secret;
  }
  co_return Result<>();
}

secrets::State stateIn(const reconcile::Cached<reconcile::StoredSecret>& secret) {
  return secret.value ? secret.value->content.state.value_or(secrets::State()) : secrets::State();
}

void runPlanner(Reader& reader, Inspection& inspection, WallTime now,
                std::shared_ptr<const rotation::Members> members = {}) {
  const auto& config = inspection.config;
  auto state = stateIn(inspection.view.tls);
  state.history.merge(stateIn(inspection.view.ca).history);
  for (const auto& [root, record] : state.history.records) {
    // An object that came in a list has no `managedFields` to tell when it changed.
    inspection.changedAt = std::max({inspection.changedAt, record.addedAt, record.activeSince.value_or(WallTime())});
  }
  const reconcile::TrustClock unused;
  auto snapshot = inspection.view.snapshot(unused, {});
  for (auto& target : snapshot.targets) {
    if (target.name.name == config.publishedAs && !target.name.holdsUpSwitchOf(config.spec.ns)) {
      target.gate = rotation::Gate::Bounded;
    }
    // Only the controller knows how long a target has held a CA, so this counts from the CA's creation.
    target.heldFor = [&](const targets::ClientConfig&, const rotation::Fingerprint& root) {
      const auto* record = state.history.find(root);
      return record == nullptr ? config.spec.propagationDelay : std::max(now - record->addedAt, 0ms);
    };
  }
  snapshot.surroundings.resource = config.resource;
  snapshot.surroundings.annotations = config.annotations;
  snapshot.surroundings.members = std::move(members);
  snapshot.surroundings.self = config.spec.ns + '/' + config.spec.tlsSecret;
  if (!state.heldBy.empty()) {
    // Mark the servers as not probed, so that the planner keeps the hold that the controller recorded.
    snapshot.surroundings.servers.reset();
  }
  inspection.observation = secrets::observe(config.spec, snapshot, now, reader.parsed());
  // The members are planned at different moments, and need one clock.
  inspection.observation.facts.monotonicNow = MonotonicTime(now.time_since_epoch());
  inspection.plan = rotation::plan(config.spec, inspection.observation.facts, now);
  inspection.time = now;
}

void addCallers(Inspection& inspection, const CallerList& list) {
  auto& spec = inspection.config.spec;
  const auto& resource = inspection.config.resource;
  const auto isOurs = [&spec](const targets::ClientConfig& config) {
    return !config.skipsVerification && spec.serves(config.destination.serverName());
  };
  const auto key = spec.ns + '/' + resource;
  for (const auto& caller : list.callers) {
    if (std::ranges::count(spec.targets, caller.name) > 0) {
      continue;
    }
    if (inspection.config.declarer() == Declarer::ServingCertificate &&
        std::ranges::count(caller.injectFrom, key) > 0) {
      // It is a target, although the operator has not written it to the status: the operator may be down.
      spec.targets.push_back(caller.name);
    } else if (std::ranges::any_of(caller.configs, isOurs)) {
      std::erase_if(inspection.otherCallers.emplace_back(caller).configs, std::not_fn(isOurs));
    }
  }
  inspection.unlistedCallers = list.unlisted;
}

Lease readLease(kube::ObjectRef ref, const Json& object) {
  return {std::move(ref),
          object.is_null() ? std::nullopt : std::optional(runtime::LeaseRecord::fromSpec(at(object, {"spec"})))};
}

Task<> addLeases(Reader& reader, Inspection& inspection) {
  const auto& config = inspection.config;
  const auto& query = inspection.leaseQuery;
  if (!config.resource.empty() && (query.name.empty() || query.ns.empty())) {
    const auto* leases = co_await reader.operatorLeases();
    for (const auto& lease : *leases) {
      const kube::ObjectRef ref(kube::resources::lease, kube::namespaceOf(lease), kube::nameOf(lease));
      if ((query.name.empty() || query.name == ref.name) && (query.ns.empty() || query.ns == ref.ns)) {
        inspection.leases.push_back(readLease(ref, lease));
      }
    }
    co_return;
  }
  const auto ref = leaseOf(query, config.spec);
  const auto lease = co_await reader.get(ref);
  if (lease && (query.expected || !lease->is_null())) {
    inspection.leases.push_back(readLease(ref, *lease));
  }
}

Task<Result<Inspection>> readAndPlan(async::Loop& loop, Reader& reader, Query query, bool fully) {
  auto config = co_await findCertificate(reader, query);
  auto inspection = co_await inspectFound(loop, reader, query, std::move(config), fully);
  co_return inspection;
}

Task<Result<Inspection>> readWithMembers(async::Loop& loop, Reader& reader, Query query, bool fully) {
  auto inspection = co_await readAndPlan(loop, reader, query, fully);
  if (inspection) {
    MemberFinder finder(loop, reader, query);
    co_await addMembers(reader, finder, *inspection);
  }
  co_return inspection;
}

} // namespace

bool Inspection::secretUnknown() const {
  const auto unknown = [](const rotation::SecretFacts& facts, const auto& secret) {
    return facts.owner == rotation::Owner::Unknown && (!secret.value || secret.value->content.managed);
  };
  const auto& facts = observation.facts;
  return unknown(facts.tls, view.tls) || (facts.tls.owner != rotation::Owner::User && unknown(facts.ca, view.ca));
}

bool Inspection::managesLeaf() const {
  return observation.facts.tls.owner != rotation::Owner::User || config.spec.adopt != rotation::Adoption::None;
}

bool Inspection::awaitsOwner() const {
  const auto& ca = observation.facts.ca;
  return ca.owner == rotation::Owner::OtherCertificate && ca.previous.has_value();
}

std::string Inspection::caOwner() const {
  if (sharing.ca) {
    // An intermediate CA is in the TLS Secret of the certificate that owns it.
    const auto& members = sharing.ca->members;
    const auto signer = std::ranges::find(members, config.spec.caKey(), &Member::key);
    if (const auto* owner = signer == members.end() ? sharing.ca->owner() : &*signer) {
      return owner->text();
    }
  }
  const auto& state = observation.ownersState;
  const bool named = state && !state->tlsSecret.empty();
  return fmt::format("secret {}/{}", config.spec.caNs(), named ? state->tlsSecret : config.spec.caSecret);
}

bool Inspection::targetUnreadable(std::size_t index) const {
  return index < view.targets.size() && !view.targets[index].second.unreadable.empty();
}

Task<Result<Inspection>> inspect(async::Loop& loop, Reader& reader, Query query) {
  return readAndPlan(loop, reader, std::move(query), false);
}

Task<Result<Inspection>> inspectAsMember(async::Loop& loop, Reader& reader, CertificateConfig config) {
  Inspection inspection{.config = std::move(config), .readAt = reader.createdAt()};
  const auto read = co_await readObjects(reader, inspection);
  if (!read) {
    co_return read.error();
  }
  runPlanner(reader, inspection, loop.now(), std::make_shared<const rotation::Members>());
  co_return inspection;
}

Task<Result<Inspection>> inspectWithMembers(async::Loop& loop, Reader& reader, Query query) {
  return readWithMembers(loop, reader, std::move(query), false);
}

Task<Result<Inspection>> inspectFully(async::Loop& loop, Reader& reader, Query query) {
  return readWithMembers(loop, reader, std::move(query), true);
}

kube::ObjectRef leaseOf(const LeaseQuery& query, const secrets::Spec& spec) {
  return {kube::resources::lease, query.ns.empty() ? spec.ns : query.ns,
          query.name.empty() ? spec.tlsSecret : query.name};
}

Task<Result<Inspection>> inspectFound(async::Loop& loop, Reader& reader, Query query, Result<CertificateConfig> config,
                                      bool fully) {
  if (!config) {
    co_return config.error();
  }
  if (!config->notKept.empty()) {
    co_return fail("{}", config->notKept);
  }
  Inspection inspection{.config = std::move(*config), .readAt = reader.createdAt(), .leaseQuery = query.lease};
  if (fully) {
    const auto* callers = co_await reader.callers();
    addCallers(inspection, *callers);
    co_await addLeases(reader, inspection);
  }
  const auto read = co_await readObjects(reader, inspection);
  if (!read) {
    co_return read.error();
  }
  runPlanner(reader, inspection, loop.now());
  co_return inspection;
}

Task<> addMembers(Reader& reader, MemberFinder& finder, Inspection& inspection) {
  const auto& spec = inspection.config.spec;
  if (!inspection.managesLeaf() || (spec.selfSigned && !spec.profile().isCa)) {
    co_return;
  }
  const auto caSecret = reconcile::caSecretRef(spec);
  inspection.sharing = co_await finder.find(caSecret, spec.ns, inspection.config.declarer() == Declarer::Certificate);
  if (const auto& shared = inspection.sharing.ca; shared && shared->peers.contains(inspection.config.declarer())) {
    runPlanner(reader, inspection, inspection.time, shared->peers.at(inspection.config.declarer()));
  }
}

} // namespace certkeeper::status
