#pragma once

#include "reconcile/context.hpp"
#include "reconcile/refusal.hpp"
#include "runtime/informer.hpp"
#include "runtime/manager.hpp"

/// Glue between the runtime and the reconciler.
namespace certkeeper::reconcile {

[[nodiscard]] inline Context contextOf(runtime::Manager& manager, ObjectStore& store) {
  const auto role = [&manager] {
    return manager.leads() ? Role::Leader : (manager.leaderless() ? Role::NoLeader : Role::Standby);
  };
  return {manager.loop(), manager.client(), store, role};
}

[[nodiscard]] inline std::string cacheKey(const kube::ObjectRef& ref) { return runtime::objectKey(ref.ns, ref.name); }

/// The cached object is still used while the API server is away, since every write is guarded.
template <class T>
[[nodiscard]] Cached<T> cachedIn(const runtime::Informer<T>& informer, const kube::ObjectRef& ref) {
  Cached<T> cached{informer.get(cacheKey(ref))};
  if (!informer.synced()) {
    cached.unreadable = informer.lastError() ? kube::explainUnreadable(*informer.lastError()) : "has not been read yet";
  }
  return cached;
}

template <class T>
void putAbsentIn(runtime::Informer<T>& informer, const kube::ObjectRef& ref, const std::string& believed) {
  if (const auto shown = informer.get(cacheKey(ref)); shown && shown->resourceVersion == believed) {
    informer.putAbsent(cacheKey(ref), shown);
  }
}

} // namespace certkeeper::reconcile
