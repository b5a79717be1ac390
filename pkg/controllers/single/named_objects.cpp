#include "controllers/single/named_objects.hpp"

#include "base/text.hpp"
#include "reconcile/informers.hpp"
#include "runtime/manager.hpp"

namespace certkeeper::controllers {
namespace {

runtime::Query queryFor(runtime::Manager& manager, const kube::ObjectRef& ref) {
  runtime::Query query(ref);
  query.monitor = &manager.watches();
  query.ownerReportsDenial = true;
  if (const auto* kind = targets::kindOf(ref.resource)) {
    query.selection.skipKeys = split(kind->skippedKey, ',');
  }
  return query;
}

} // namespace

NamedObjects::NamedObjects(runtime::Manager& manager, const secrets::Spec& spec, const std::function<void()>& onChange)
    : targetNames_(spec.targets) {
  auto& loop = manager.loop();
  auto secretNames = spec.extras->formats.passwordSecrets();
  secretNames.insert(secretNames.end(), {spec.caSecret, spec.tlsSecret});
  for (const auto& name : secretNames) {
    const auto ref = reconcile::secretRef(spec, name);
    const auto changed = [onChange](const std::string&, const reconcile::StoredSecret*,
                                    const reconcile::StoredSecret*) { onChange(); };
    secrets_.try_emplace(ref, loop, manager.client(), queryFor(manager, ref), reconcile::readSecret, changed, onChange);
  }
  for (const auto& name : targetNames_) {
    const auto read = [kind = name.kind](const Json& object) { return reconcile::readTarget(kind, object); };
    const auto changed = [this, &loop, name, onChange](const std::string&, const reconcile::StoredTarget* before,
                                                       const reconcile::StoredTarget* after) {
      trustClock_.see(name, before, after, loop.monotonic());
      if (targets_.at(name.ref()).applyingList()) {
        trustClock_.mayHaveMissed(name, after, loop.monotonic());
      }
      onChange();
    };
    targets_.try_emplace(name.ref(), loop, manager.client(), queryFor(manager, name.ref()), read, changed, onChange);
  }
}

std::string NamedObjects::whyNotLoaded() const {
  // The planner can work around an object that we may not read, but not around an API server that is unreachable.
  for (const auto& [ref, informer] : secrets_) {
    if (!informer.synced() && !(informer.lastError() && informer.lastError()->forbidden())) {
      return fmt::format("{} {}", ref.text(), reconcile::cachedIn(informer, ref).unreadable);
    }
  }
  for (const auto& [ref, informer] : targets_) {
    if (!informer.synced() && (!informer.lastError() || informer.lastError()->transport())) {
      return fmt::format("{} {}", ref.text(), reconcile::cachedIn(informer, ref).unreadable);
    }
  }
  return {};
}

bool NamedObjects::serverIsUntrusted() const {
  const auto& error = secrets_.begin()->second.lastError();
  return error && error->kind == kube::ApiError::Kind::Untrusted;
}

reconcile::Cached<reconcile::StoredSecret> NamedObjects::secret(const kube::ObjectRef& ref) const {
  return reconcile::cachedIn(secrets_.at(ref), ref);
}

reconcile::Cached<reconcile::StoredTarget> NamedObjects::target(const targets::Name& name) const {
  const auto ref = name.ref();
  return reconcile::cachedIn(targets_.at(ref), ref);
}

void NamedObjects::put(const kube::ObjectRef& ref, const Json& object) {
  if (const auto found = secrets_.find(ref); found != secrets_.end()) {
    found->second.put(object);
  } else {
    targets_.at(ref).put(object);
  }
}

void NamedObjects::putAbsent(const kube::ObjectRef& ref, const std::string& believed) {
  if (const auto found = secrets_.find(ref); found != secrets_.end()) {
    reconcile::putAbsentIn(found->second, ref, believed);
  } else {
    reconcile::putAbsentIn(targets_.at(ref), ref, believed);
  }
}

} // namespace certkeeper::controllers
