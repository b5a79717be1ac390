#include "controllers/registration/registrar.hpp"

#include "base/log.hpp"
#include "controllers/registration/merge.hpp"
#include "controllers/registration/unregister.hpp"
#include "pki/verify.hpp"
#include "reconcile/informers.hpp"
#include "runtime/owner.hpp"
#include "tlsprobe/handshake.hpp"
#include "tlsprobe/service.hpp"

#include <algorithm>

namespace certkeeper::controllers {
namespace {

constexpr Duration handshakeTimeout = 5s;
/// At a stop, this is long enough for a write to finish. A slow handshake is abandoned.
constexpr Duration writeDrainLimit = 500ms;

} // namespace

Registrar::Registrar(runtime::Manager& manager, secrets::Spec spec, RegistrationOptions options, OnEvent onEvent)
    : manager_(manager), spec_(std::move(spec)), onEvent_(std::move(onEvent)),
      unregisterOnExit_(options.unregisterOnExit), ownerRole_(unregisterOnExit_ ? options.ownerRole : ""),
      leading_(manager.leads()),
      queue_(manager.loop(), manager.registry(), {.name = "registration", .baseDelay = 100ms, .maxDelay = 3s}),
      // Each configuration has a worker, so that a silent server does not delay the others.
      workers_(manager.loop(), queue_, static_cast<int>(options.configurations.size()),
               [this](const std::string& key) { return reconcile(key); }) {
  for (auto& configuration : options.configurations) {
    const auto key = configuration.name.text();
    auto& entry = entries_[key];
    entry.ref = configuration.name.ref();
    entry.configuration = std::move(configuration);
    runtime::Query query(entry.ref);
    query.selection.metadataOnly = true;
    query.ownerReportsDenial = true;
    entry.informer = std::make_unique<runtime::Informer<CachedConfiguration>>(
        manager.loop(), manager.client(), std::move(query),
        [](const Json& object) {
          return CachedConfiguration{!at(object, {"metadata", "annotations", leavingAnnotation}).is_null()};
        },
        [this, key](const std::string&, const CachedConfiguration*, const CachedConfiguration*) { queue_.add(key); });
  }
}

void Registrar::enqueueAll() {
  for (const auto& [key, entry] : entries_) {
    queue_.add(key);
  }
}

void Registrar::leadershipChanged() {
  if (!std::exchange(leading_, manager_.leads()) && leading_) {
    for (auto& [key, entry] : entries_) {
      entry.written = false;
    }
    enqueueAll();
  }
}

void Registrar::review(const secrets::Observation& observation, const rotation::Plan& plan) {
  pki::Certificates roots;
  for (const auto& id : plan.usable ? plan.bundle : rotation::Bundle()) {
    roots.push_back(observation.roots.at(id));
  }
  if (std::exchange(roots_, roots) != roots) {
    enqueueAll();
  }
}

Task<runtime::Outcome> Registrar::reconcile(std::string key) {
  auto& entry = entries_.at(key);
  const auto cached = entry.informer->get(reconcile::cacheKey(entry.ref));
  if (cached && cached->leaving && !manager_.stopRequested()) {
    const auto unmarked = co_await markLeaving(manager_.client(), entry.ref, false);
    if (!unmarked && !unmarked.error().notFound()) {
      co_return runtime::Outcome::failed();
    }
  }
  if ((cached && entry.written) || roots_.empty() || !manager_.leads()) {
    co_return runtime::Outcome::done();
  }
  const auto destinations = servedDestinations(entry.configuration, spec_);
  for (const auto& destination : destinations) {
    const auto verified = co_await verify(destination);
    if (!verified) {
      if (const auto& why = verified.error().message; std::exchange(entry.lastLoggedCause, why) != why) {
        log::info("waiting for the server before registering", {{"target", key}, {"cause", why}});
      }
      co_return runtime::Outcome::failed();
    }
  }
  auto outcome = co_await write(entry);
  co_return outcome;
}

Task<Result<std::vector<tlsprobe::Endpoint>>> Registrar::serversOf(targets::Destination destination) {
  if (!destination.isService()) {
    co_return std::vector<tlsprobe::Endpoint>(1, {destination.host, destination.port});
  }
  const kube::ObjectRef ref(kube::resources::service, destination.ns, destination.service);
  const auto service = co_await manager_.client().get(ref);
  if (!service) {
    co_return fail("{} {}", ref.text(),
                   service.error().notFound() ? "does not exist" : kube::explainUnreadable(service.error()));
  }
  // Whether a headless or ExternalName Service works depends on a flag of the API server that we cannot read.
  if (const auto fault = tlsprobe::whyApiServerCannotCall(*service, destination.port);
      fault && fault->kind != tlsprobe::ServiceFault::Kind::NoPort && warnings_.insert(fault->message).second) {
    const auto note = fmt::format("{}, so calls to the registered webhook may fail: {}", fault->message, fault->remedy);
    log::warning(note, {{"reason", "ServiceMayBeUnreachable"}});
    onEvent_({.type = runtime::Event::Type::Warning,
              .reason = "ServiceMayBeUnreachable",
              .action = "Register",
              .note = note});
  }
  auto servers = co_await tlsprobe::serversBehind(manager_.client(), *service, destination.port);
  if (servers && servers->empty()) {
    co_return fail("{} has no ready endpoint", ref.text());
  }
  co_return servers;
}

Task<Result<>> Registrar::verify(targets::Destination destination) {
  const auto name = destination.serverName();
  const auto servers = co_await serversOf(destination);
  if (!servers) {
    co_return servers.error();
  }
  const auto handshakes = co_await tlsprobe::shakeHands(manager_.loop(), *servers, name, handshakeTimeout);
  for (const auto& handshake : handshakes) {
    if (handshake.chain.empty()) {
      co_return fail("{}: {}", handshake.endpoint.text(), handshake.cause);
    }
    if (const auto verified = pki::verifyServer(handshake.chain, roots_, name, manager_.loop().now()); !verified) {
      co_return fail("{}: {}", handshake.endpoint.text(), verified.error().message);
    }
  }
  co_return Result<>();
}

Task<runtime::Outcome> Registrar::write(Entry& entry) {
  auto& client = manager_.client();
  auto wanted = entry.configuration;
  if (!ownerRole_.empty()) {
    const auto owner = co_await runtime::readOwnerReference(client, entry.ref, ownerRole_);
    if (!owner) {
      co_return runtime::Outcome::failed();
    }
    if (!owner->is_null()) {
      wanted.object["metadata"]["ownerReferences"].push_back(*owner);
    }
  }
  auto reply = co_await client.get(entry.ref);
  const bool absent = !reply && reply.error().notFound();
  if (manager_.stopRequested() || roots_.empty() || (reply && entry.written)) {
    co_return runtime::Outcome::done();
  }
  const auto live = reply ? *reply : Json();
  const auto body = mergeWithLive(registrationBody(wanted, spec_, roots_, live), live);
  if (absent) {
    reply = co_await client.createNamed(entry.ref, body);
  } else if (reply) {
    reply = co_await client.patch(entry.ref, kube::PatchType::Merge, body);
  }
  if (!reply) {
    const auto& error = reply.error();
    const auto why = error.invalid()
                         ? fmt::format("cannot write {}: {}; correct the manifest of --register and restart",
                                       entry.ref.text(), error.message)
                         : reconcile::explainRefusal(entry.ref, error, spec_.dialect).message;
    if (!error.conflict() && !error.alreadyExists() && std::exchange(entry.lastLoggedCause, why) != why) {
      log::error(why);
      onEvent_(
          {.type = runtime::Event::Type::Warning, .reason = "RegistrationFailed", .action = "Register", .note = why});
    }
    co_return runtime::Outcome::failed();
  }
  entry.written = true;
  entry.lastLoggedCause.clear();
  entry.informer->put(*reply);
  if (kube::resourceVersionOf(*reply) != kube::resourceVersionOf(live)) {
    const auto note = fmt::format("{} {}", absent ? "registered" : "updated", entry.configuration.name.text());
    log::info(note);
    onEvent_({.reason = "Registered", .action = "Register", .note = note});
  }
  co_return runtime::Outcome::done();
}

Task<> Registrar::unregisterOne(const Entry& entry) {
  const auto destinations = servedDestinations(entry.configuration, spec_);
  co_await unregister(manager_.loop(), manager_.client(), entry.ref, destinations);
  --unregistering_;
  manager_.progress().notifyAll();
}

Task<> Registrar::stop(Duration limit) {
  auto& loop = manager_.loop();
  const auto deadline = loop.monotonic() + limit;
  co_await workers_.drain(std::min(limit, writeDrainLimit));
  if (!unregisterOnExit_) {
    co_return;
  }
  unregistering_ = entries_.size();
  for (const auto& [key, entry] : entries_) {
    loop.spawn(unregisterOne(entry));
  }
  while (unregistering_ > 0 && loop.monotonic() < deadline) {
    co_await manager_.progress().waitFor(deadline - loop.monotonic());
  }
  if (unregistering_ > 0) {
    log::error("timed out deleting the webhook configurations; if no server answers for them any more, delete them "
               "with kubectl");
  }
}

} // namespace certkeeper::controllers
