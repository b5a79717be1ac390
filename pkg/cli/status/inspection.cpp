#include "cli/status/inspection.hpp"

#include "async/concurrently.hpp"

namespace certkeeper::status {
namespace {

constexpr std::size_t concurrentInspections = 8;

/// A forbidden read is passed on to the planner as an unreadable object. Any other error fails the command.
template <class T>
Result<reconcile::Cached<T>> toCached(const kube::ObjectRef& ref, const kube::Reply<Json>& object,
                                      const std::function<T(const Json&)>& read) {
  if (!object && !object.error().forbidden()) {
    return fail("cannot read {}: {}", ref.text(), object.error().message);
  }
  reconcile::Cached<T> result;
  if (!object) {
    result.unreadable = "cannot be read: " + object.error().message;
  } else if (!object->is_null()) {
    result.value = std::make_shared<const T>(read(*object));
  }
  return result;
}

Task<Result<reconcile::View>> readView(Reader& reader, secrets::Spec spec) {
  reconcile::View view;
  for (const auto& name : spec.targets) {
    const auto ref = name.ref();
    const auto object = co_await reader.get(ref);
    const auto target =
        toCached<reconcile::StoredTarget>(ref, object, std::bind_front(reconcile::readTarget, name.kind));
    if (!target) {
      co_return target.error();
    }
    if (target->value || !target->unreadable.empty()) {
      view.targets.emplace_back(name, *target);
    }
  }
  for (auto* into : {&view.tls, &view.ca}) {
    const auto ref = reconcile::secretRef(spec, into == &view.tls ? spec.tlsSecret : spec.caSecret);
    const auto object = co_await reader.get(ref);
    const auto secret = toCached<reconcile::StoredSecret>(ref, object, reconcile::readSecret);
    if (!secret) {
      co_return secret.error();
    }
    *into = *secret;
  }
  co_return view;
}

secrets::State stateIn(const reconcile::Cached<reconcile::StoredSecret>& secret) {
  const auto text = secret.value ? secrets::valueAt(secret.value->content.annotations, secrets::stateAnnotation) : "";
  return secrets::decodeState(text).value_or(secrets::State());
}

Task<> inspectInto(async::Loop& loop, Reader& reader, Query query, ListItem& listed) {
  listed.inspection = co_await inspect(loop, reader, query);
}

} // namespace

Inspection evaluate(CertificateConfig config, reconcile::View view, WallTime now) {
  auto state = stateIn(view.tls);
  state.history.merge(stateIn(view.ca).history);
  const reconcile::TrustClock unused;
  auto snapshot = view.snapshot(unused, {});
  for (auto& target : snapshot.targets) {
    target.heldFor = [&](const targets::ClientConfig&, const rotation::Fingerprint& root) {
      const auto* record = state.history.find(root);
      return record == nullptr ? config.spec.propagationDelay : std::max(now - record->addedAt, 0ms);
    };
  }
  snapshot.resource = config.resource;
  snapshot.annotations = &config.annotations;
  if (!state.heldBy.empty()) {
    // Mark the servers as not probed, so that the planner keeps the hold that the controller recorded.
    snapshot.servers.reset();
  }
  auto observation = secrets::observe(config.spec, snapshot, now);
  auto plan = rotation::plan(config.spec, observation.facts, now);
  return {std::move(config), std::move(view), std::move(observation), std::move(plan), now};
}

Task<Result<Inspection>> inspect(async::Loop& loop, Reader& reader, Query query) {
  auto config = co_await findCertificate(reader, query);
  if (!config) {
    co_return config.error();
  }
  auto view = co_await readView(reader, config->spec);
  if (!view) {
    co_return view.error();
  }
  co_return evaluate(std::move(*config), std::move(*view), loop.now());
}

Task<Result<std::vector<ListItem>>> inspectAll(async::Loop& loop, kube::Client& client, std::string ns) {
  Reader reader(client);
  const auto secrets = co_await reader.managedSecrets(ns);
  if (!secrets) {
    co_return fail("cannot list Secrets: {}", secrets.error().message);
  }
  const auto resources = co_await reader.declaredCertificates(ns);
  if (!resources) {
    co_return fail("cannot list ServingCertificates: {}", resources.error().message);
  }
  // Maps a namespace and a TLS Secret to the name of their ServingCertificate, which may be empty.
  std::map<std::pair<std::string, std::string>, std::string> names;
  for (const auto& secret : *secrets) {
    names.try_emplace({kube::namespaceOf(secret), tlsSecretOf(secret)});
  }
  for (const auto& resource : *resources) {
    names[{kube::namespaceOf(resource), declaredSettings(resource).tlsSecret}] = kube::nameOf(resource);
  }
  std::vector<ListItem> listed;
  std::vector<Query> queries;
  for (const auto& [where, resource] : names) {
    listed.push_back({where.first, where.second});
    queries.push_back({.ns = where.first, .given = {.tlsSecret = where.second}, .resource = resource});
  }
  const async::IndexedWork work = [&](std::size_t index) {
    return inspectInto(loop, reader, queries[index], listed[index]);
  };
  co_await async::concurrently(loop, listed.size(), concurrentInspections, work);
  co_return listed;
}

} // namespace certkeeper::status
