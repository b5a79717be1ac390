#include "reconcile/live_reader.hpp"

#include <algorithm>

namespace certkeeper::reconcile {

void LiveReader::viewCachedTargets() {
  view_.targets.clear();
  for (auto& name : store_.targets()) {
    auto target = store_.target(name);
    if (const auto failure = unreadableTargets_.find(name); failure != unreadableTargets_.end()) {
      target.unreadable = failure->second;
    }
    if (target.value || !target.unreadable.empty()) {
      view_.targets.emplace_back(std::move(name), std::move(target));
    }
  }
  view_.callers = store_.callers();
  view_.live = {};
}

void LiveReader::replaceTarget(const targets::Name& name) {
  const auto viewed = std::ranges::find(view_.targets, name, &NamedTarget::first);
  viewed->second = store_.target(name);
  if (!viewed->second.value) {
    view_.targets.erase(viewed);
  }
}

void LiveReader::viewCachedTarget(const targets::Name& name) {
  replaceTarget(name);
  view_.live = {};
}

void LiveReader::viewCaches() {
  viewCachedTargets();
  view_.tls = store_.secret(tlsRef);
  view_.ca = store_.secret(caRef);
  for (const auto& name : passwordSecrets_) {
    // If a password changes during a reconcile, its watch event starts another reconcile.
    if (auto cached = store_.secret({kube::resources::secret, tlsRef.ns, name});
        !cached.uncertain || !view_.passwords.contains(name)) {
      view_.passwords[name] = std::move(cached);
    }
  }
}

Task<> LiveReader::readPasswords() {
  for (auto& entry : view_.passwords) {
    if (entry.second.uncertain) {
      const kube::ObjectRef ref(kube::resources::secret, tlsRef.ns, entry.first);
      const auto reply = co_await read(ref);
      entry.second = store_.secret(ref);
      if (!reply) {
        entry.second.unreadable = kube::explainUnreadable(reply.error());
        failed_ = true;
      }
    }
  }
}

void LiveReader::keepLive(const rotation::Reads& reads) {
  view_.live = {view_.live.targets && reads.targets, view_.live.tls && reads.tls, view_.live.ca && reads.ca};
}

LiveReader::Versions LiveReader::versionsBesides(const kube::ObjectRef& ref) const {
  Versions viewed{{caRef, view_.ca.version()}, {tlsRef, view_.tls.version()}};
  for (const auto& name : store_.targets()) {
    if (name.holdsUpSwitchOf(tlsRef.ns)) {
      const auto inView = std::ranges::find(view_.targets, name, &NamedTarget::first);
      viewed[name.ref()] = inView == view_.targets.end() ? "" : inView->second.version();
    }
  }
  viewed.erase(ref);
  return viewed;
}

bool LiveReader::changedSince(const Versions& versions) const {
  return std::ranges::any_of(versions, [this](const auto& each) { return store_.version(each.first) != each.second; });
}

Task<kube::Reply<Json>> LiveReader::read(kube::ObjectRef ref) {
  const auto believed = store_.version(ref);
  auto object = co_await context_.client.get(ref);
  if (object) {
    const auto cached = store_.version(ref);
    store_.put(ref, *object);
    if (targets::kindOf(ref.resource) != nullptr && store_.version(ref) != cached) {
      const auto name = targets::Name::of(ref);
      store_.trustClock().mayHaveMissed(name, store_.target(name).value.get(), context_.loop.monotonic());
    }
  } else if (object.error().notFound()) {
    store_.putAbsent(ref, believed);
    co_return Json();
  }
  co_return object;
}

void LiveReader::viewSecret(const kube::ObjectRef& ref, const Cached<StoredSecret>& secret) {
  if (ref == caRef) {
    view_.ca = secret;
  }
  if (ref == tlsRef) {
    view_.tls = secret;
  }
}

void LiveReader::viewWholeSecret(const kube::ObjectRef& ref, const Json& object) {
  auto secret = store_.secret(ref);
  secret.value = object.is_null() ? nullptr : std::make_shared<const StoredSecret>(reconcile::readSecret(object));
  viewSecret(ref, secret);
}

Task<bool> LiveReader::readSecret(kube::ObjectRef ref) {
  const auto reply = co_await read(ref);
  const auto& viewed = ref == caRef ? view_.ca : view_.tls;
  if (reply) {
    viewWholeSecret(ref, *reply);
  } else if (viewed.uncertain) {
    viewSecret(ref, {viewed.value, kube::explainUnreadable(reply.error()), true});
  } else {
    notices_.push_back({rotation::Notice::Severity::Problem,
                        ref == caRef ? rotation::Notice::Phase::Ca : rotation::Notice::Phase::Leaf, "SecretUnreadable",
                        fmt::format("{} {}", ref.text(), kube::explainUnreadable(reply.error()))});
  }
  failed_ |= !reply;
  co_return reply.has_value();
}

Task<bool> LiveReader::refresh(rotation::Reads reads) {
  const auto names = store_.targets();
  for (const auto& name : names) {
    // Skip targets in other namespaces, which do not hold up the switch, and unreadable ones, which already do.
    if (!reads.targets || !name.holdsUpSwitchOf(tlsRef.ns) || !store_.target(name).unreadable.empty()) {
      continue;
    }
    const auto ref = name.ref();
    const auto reply = co_await read(ref);
    if (!reply) {
      unreadableTargets_[name] = kube::explainUnreadable(reply.error());
      failed_ = true;
    }
  }
  viewCachedTargets();
  bool readable = true;
  if (reads.tls && tlsRef != caRef) {
    readable = co_await readSecret(tlsRef);
  }
  if (readable) {
    readable = co_await readSecret(caRef);
  }
  if (readable) {
    view_.live = {.targets = reads.targets || names.empty(), .tls = reads.tls, .ca = true};
  } else if (view_.ca.uncertain && view_.ca.unreadable.empty()) {
    view_.ca.unreadable = view_.tls.unreadable;
  }
  co_return readable;
}

void LiveReader::wrote(const kube::ObjectRef& ref, const Json& reply) {
  store_.put(ref, reply);
  if (ref == caRef || ref == tlsRef) {
    viewWholeSecret(ref, reply);
    view_.live.ca |= ref == caRef;
  } else {
    replaceTarget(targets::Name::of(ref));
  }
  // The watch may have brought a later version already, and the view is older than that.
  if (store_.version(ref) != kube::resourceVersionOf(reply)) {
    view_.live = {};
  }
}

} // namespace certkeeper::reconcile
