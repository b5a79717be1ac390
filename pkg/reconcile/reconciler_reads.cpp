#include "reconcile/reconciler.hpp"

namespace certkeeper::reconcile {

void Reconciler::viewCachedTargets() {
  view_.targets.clear();
  for (auto& name : store_.targets()) {
    auto target = store_.target(name);
    if (const auto failure = unreadable_.find(name.ref().text()); failure != unreadable_.end()) {
      target.unreadable = failure->second;
    }
    if (target.value || !target.unreadable.empty()) {
      view_.targets.emplace_back(std::move(name), std::move(target));
    }
  }
}

void Reconciler::viewCaches() {
  viewCachedTargets();
  view_.tls = store_.secret(tlsRef_);
  view_.ca = store_.secret(caRef_);
}

std::string Reconciler::cachedVersion(const kube::ObjectRef& ref) const {
  return ref.resource == kube::resources::secret ? store_.secret(ref).version()
                                                 : store_.target(targets::Name::of(ref)).version();
}

bool Reconciler::changedBesides(const kube::ObjectRef& ref) const {
  std::map<kube::ObjectRef, std::string> viewed{{caRef_, view_.ca.version()}, {tlsRef_, view_.tls.version()}};
  for (const auto& name : store_.targets()) {
    if (name.holdsUpSwitchOf(spec_.ns)) {
      const auto inView = std::ranges::find(view_.targets, name, [](const auto& each) { return each.first; });
      viewed[name.ref()] = inView == view_.targets.end() ? "" : inView->second.version();
    }
  }
  viewed.erase(ref);
  return std::ranges::any_of(viewed, [this](const auto& each) { return cachedVersion(each.first) != each.second; });
}

Task<kube::Reply<>> Reconciler::readLive(kube::ObjectRef ref) {
  const auto believed = cachedVersion(ref);
  const auto object = co_await manager_.client().get(ref);
  if (object) {
    store_.put(ref, *object);
  } else if (object.error().notFound()) {
    store_.putAbsent(ref, believed);
  } else {
    co_return object.error();
  }
  co_return kube::Reply<>();
}

Task<bool> Reconciler::readSecret(kube::ObjectRef ref) {
  const auto read = co_await readLive(ref);
  auto& viewed = ref == caRef_ ? view_.ca : view_.tls;
  if (read) {
    viewed = store_.secret(ref);
  } else if (viewed.uncertain) {
    viewed.unreadable = kube::explainUnreadable(read.error());
  } else {
    observation_.notices.push_back({rotation::Notice::Severity::Problem,
                                    ref == caRef_ ? rotation::Notice::Phase::Ca : rotation::Notice::Phase::Leaf,
                                    "SecretUnreadable",
                                    fmt::format("{} {}", ref.text(), kube::explainUnreadable(read.error()))});
  }
  co_return read.has_value();
}

Task<bool> Reconciler::refresh(rotation::Reads reads) {
  const auto names = store_.targets();
  if (reads.targets) {
    for (const auto& name : names) {
      // Neither has a say in the switch that a live read could change.
      if (!name.holdsUpSwitchOf(spec_.ns) || !store_.target(name).unreadable.empty()) {
        continue;
      }
      const auto ref = name.ref();
      const auto read = co_await readLive(ref);
      if (!read) {
        unreadable_[ref.text()] = kube::explainUnreadable(read.error());
        failed_ = true;
      }
    }
  }
  viewCachedTargets();
  view_.live = {};
  bool read = true;
  if (reads.tls) {
    read = co_await readSecret(tlsRef_);
  }
  if (read) {
    read = co_await readSecret(caRef_);
  }
  if (read) {
    view_.live = {.targets = reads.targets || names.empty(), .tls = reads.tls, .ca = true};
  } else if (view_.ca.uncertain && view_.ca.unreadable.empty()) {
    view_.ca.unreadable = view_.tls.unreadable;
  }
  co_return read;
}

} // namespace certkeeper::reconcile
