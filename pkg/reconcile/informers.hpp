#pragma once

#include "reconcile/object_store.hpp"
#include "reconcile/refusal.hpp"
#include "runtime/informer.hpp"

/// Informers as a Host presents them.
namespace certkeeper::reconcile {

[[nodiscard]] inline std::string cacheKey(const kube::ObjectRef& ref) { return runtime::objectKey(ref.ns, ref.name); }

/// What was last seen still serves while the API server is away, since every write is guarded.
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
