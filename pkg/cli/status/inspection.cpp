#include "cli/status/inspection.hpp"

#include "async/concurrently.hpp"

namespace certkeeper::status {
namespace {

constexpr std::size_t concurrentInspections = 8;

WallTime lastChangeOf(const Json& object) {
  auto last = parseTime(stringAt(object, {"metadata", "creationTimestamp"}));
  for (const auto& entry : itemsAt(object, {"metadata", "managedFields"})) {
    last = std::max(last, parseTime(stringAt(entry, {"time"})));
  }
  return last.value_or(WallTime());
}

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
  const auto text = secret.value ? secrets::valueAt(secret.value->content.annotations, secrets::stateAnnotation) : "";
  return secrets::decodeState(text).value_or(secrets::State());
}

void runPlanner(Inspection& inspection, WallTime now) {
  const auto& config = inspection.config;
  auto state = stateIn(inspection.view.tls);
  state.history.merge(stateIn(inspection.view.ca).history);
  const reconcile::TrustClock unused;
  auto snapshot = inspection.view.snapshot(unused, {});
  for (auto& target : snapshot.targets) {
    // Only the controller knows how long a target has held a CA, so this counts from the CA's creation.
    target.heldFor = [&](const targets::ClientConfig&, const rotation::Fingerprint& root) {
      const auto* record = state.history.find(root);
      return record == nullptr ? config.spec.propagationDelay : std::max(now - record->addedAt, 0ms);
    };
  }
  snapshot.surroundings.resource = config.resource;
  snapshot.surroundings.annotations = config.annotations;
  if (!state.heldBy.empty()) {
    // Mark the servers as not probed, so that the planner keeps the hold that the controller recorded.
    snapshot.surroundings.servers.reset();
  }
  inspection.observation = secrets::observe(config.spec, snapshot, now);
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
    if (!resource.empty() && std::ranges::count(caller.injectFrom, key) > 0) {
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
  const kube::ObjectRef ref(kube::resources::lease, query.ns.empty() ? config.spec.ns : query.ns,
                            query.name.empty() ? config.spec.tlsSecret : query.name);
  const auto lease = co_await reader.get(ref);
  if (lease && (query.expected || !lease->is_null())) {
    inspection.leases.push_back(readLease(ref, *lease));
  }
}

Task<Result<Inspection>> readAndPlan(async::Loop& loop, Reader& reader, Query query, bool fully) {
  auto config = co_await findCertificate(reader, query);
  if (!config) {
    co_return config.error();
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
  runPlanner(inspection, loop.now());
  co_return inspection;
}

Task<> inspectInto(async::Loop& loop, Reader& reader, Query query, ListItem& item) {
  item.inspection = co_await inspectFully(loop, reader, query);
}

} // namespace

bool Inspection::secretUnknown() const {
  const auto unknown = [](const rotation::SecretFacts& facts, const auto& secret) {
    return facts.owner == rotation::Owner::Unknown && (!secret.value || secret.value->content.managed);
  };
  const auto& facts = observation.facts;
  return unknown(facts.tls, view.tls) || (facts.tls.owner != rotation::Owner::User && unknown(facts.ca, view.ca));
}

bool Inspection::targetUnreadable(std::size_t index) const {
  return index < view.targets.size() && !view.targets[index].second.unreadable.empty();
}

Task<Result<Inspection>> inspect(async::Loop& loop, Reader& reader, Query query) {
  return readAndPlan(loop, reader, std::move(query), false);
}

Task<Result<Inspection>> inspectFully(async::Loop& loop, Reader& reader, Query query) {
  return readAndPlan(loop, reader, std::move(query), true);
}

Task<Result<Listing>> inspectAll(async::Loop& loop, kube::Client& client, Query query) {
  Reader reader(client, loop.now());
  const auto secrets = co_await reader.managedSecrets(query.ns);
  if (!secrets) {
    co_return fail("cannot list Secrets: {}", secrets.error().message);
  }
  const auto resources = co_await reader.servingCertificates(query.ns);
  if (!resources && !resources.error().forbidden()) {
    co_return fail("cannot list ServingCertificates: {}", resources.error().message);
  }
  // Maps a namespace and a TLS Secret to the name of their ServingCertificate, which may be empty.
  std::map<std::pair<std::string, std::string>, std::string> names;
  for (const auto& secret : **secrets) {
    names.try_emplace({kube::namespaceOf(secret), tlsSecretOf(secret)});
  }
  // Fill the reader's caches first, or each concurrent inspection would list the same objects.
  if (resources && !resources->empty()) {
    for (const auto& resource : *resources) {
      names[{kube::namespaceOf(resource), declaredSettings(resource).tlsSecret}] = kube::nameOf(resource);
    }
    co_await reader.operatorLeases();
  }
  if (!names.empty()) {
    co_await reader.callers();
  }
  Listing listing;
  if (!resources) {
    listing.notChecked.emplace_back("ServingCertificates that have no Secret yet (cannot list servingcertificates)");
  }
  std::vector<Query> queries;
  for (const auto& [where, resource] : names) {
    listing.items.push_back({where.first, where.second});
    queries.push_back(
        {.ns = where.first, .given = {.tlsSecret = where.second}, .resource = resource, .lease = query.lease});
  }
  const async::IndexedWork work = [&](std::size_t index) {
    return inspectInto(loop, reader, queries[index], listing.items[index]);
  };
  co_await async::concurrently(loop, queries.size(), concurrentInspections, work);
  co_return listing;
}

} // namespace certkeeper::status
