#include "controllers/certificates/target_index.hpp"

#include "base/text.hpp"
#include "pki/bundle.hpp"
#include "reconcile/informers.hpp"
#include "targets/published.hpp"

namespace certkeeper::controllers {
namespace {

runtime::Query targetsOfKind(const targets::Kind& kind) {
  runtime::Query query(kind.resource);
  query.pageSize = kind.pageSize;
  query.optional = kind.optional;
  query.selection.skipKeys = split(kind.skippedKey, ',');
  query.selection.labelSelector = kind.optInLabel.empty() ? "" : fmt::format("{}=true", kind.optInLabel);
  return query;
}

/// Reads the annotation. However long it is, it costs one line of log at most.
std::vector<std::string> certificatesAskedFor(const targets::Kind& kind, const Json& object) {
  if (!kind.optInLabel.empty() && stringAt(object, {"metadata", "labels", kind.optInLabel}) != "true") {
    return {};
  }
  std::set<std::string> certificates;
  std::string firstIgnored;
  std::size_t ignored = 0;
  auto sources = targets::publishersOf(kind, object);
  std::ranges::move(split(stringAt(object, {"metadata", "annotations", targets::injectAnnotation}), ','),
                    std::back_inserter(sources));
  for (const auto& source : sources) {
    const auto parts = split(source, '/');
    if (parts.size() == 2 && kube::isDnsLabel(parts[0]) && kube::isDnsSubdomain(parts[1]) &&
        certificates.size() < pki::maxCertificates) {
      certificates.insert(runtime::objectKey(parts[0], parts[1]));
    } else if (ignored++ == 0) {
      firstIgnored = source;
    }
  }
  if (ignored > 0) {
    log::warning(fmt::format(
        "{} gets no CA from {}{}: its annotation {} must list NAMESPACE/NAME of ServingCertificates, {} at most",
        kube::ObjectRef(kind.resource, kube::namespaceOf(object), kube::nameOf(object)).text(), quote(firstIgnored),
        ignored > 1 ? fmt::format(" and {} more entries", ignored - 1) : "", targets::injectAnnotation,
        pki::maxCertificates));
  }
  return {certificates.begin(), certificates.end()};
}

std::optional<reconcile::StoredTarget> readWatched(TargetIndex::AskedFor askedFor, const targets::Kind* kind,
                                                   const Json& object) {
  auto certificates = (askedFor == nullptr ? certificatesAskedFor : askedFor)(*kind, object);
  if (!certificates.empty()) {
    auto target = reconcile::readTarget(kind, object);
    auto publishers = targets::publishersOf(*kind, object);
    std::ranges::sort(publishers);
    std::ranges::set_intersection(publishers, certificates, std::back_inserter(target.publishers));
    target.borrowed = !target.publishers.empty() && !targets::wasCreatedByUs(object);
    target.certificates = std::move(certificates);
    return target;
  }
  if (askedFor != nullptr) {
    return std::nullopt;
  }
  // This object only calls a server and is never written, so one copy of each of its bundles is enough.
  reconcile::StoredTarget caller{{kube::uidOf(object), kube::resourceVersionOf(object)},
                                 integerAt(object, {"metadata", "generation"}).value_or(0)};
  for (auto& config : kind->callsServer ? kind->read(object) : std::vector<targets::ClientConfig>()) {
    const auto alike = [&config](const targets::ClientConfig& other) {
      return other.destination == config.destination && other.bundle == config.bundle;
    };
    if (std::ranges::none_of(caller.configs, alike)) {
      caller.configs.push_back(std::move(config));
    }
  }
  return caller.configs.empty() ? std::nullopt : std::optional(std::move(caller));
}

} // namespace

TargetIndex::TargetIndex(runtime::Manager& manager, const Scope& scope, OnChange onChange,
                         const std::function<void()>& onStatus, AskedFor askedFor)
    : loop_(manager.loop()), onChange_(std::move(onChange)), askedFor_(askedFor) {
  for (const auto& kind : targets::kinds()) {
    if (!kind.optional && (askedFor == nullptr || kind.callsServer)) {
      watch(manager, scope, kind, onStatus);
    }
  }
}

void TargetIndex::watch(runtime::Manager& manager, const Scope& scope, const targets::Kind& kind,
                        const std::function<void()>& onStatus) {
  const auto onEvent = [this, &kind](const std::string& key, const Target* before, const Target* after) {
    auto [ns, name] = splitKey(key);
    changed({&kind, std::move(ns), std::move(name)}, before, after);
  };
  informers_.try_emplace(&kind, manager, scope, targetsOfKind(kind), std::bind_front(readWatched, askedFor_, &kind),
                         onEvent, onStatus);
}

bool TargetIndex::watches(const targets::Kind& kind) const {
  const auto informer = informers_.find(&kind);
  return informer != informers_.end() && informer->second.synced("") && !informer->second.unknownResource();
}

void TargetIndex::changed(const targets::Name& name, const Target* before, const Target* after) {
  trustClock_.see(name, before, after, loop_.monotonic());
  if (before != nullptr && informers_.at(name.kind).in(name.ns).applyingList()) {
    trustClock_.mayHaveMissed(name, after, loop_.monotonic());
  }
  const auto forEachKey = [&](const Target* target, const auto& visit) {
    if (target == nullptr) {
      return;
    }
    for (const auto& certificate : target->certificates) {
      visit(byCertificate_, certificate);
    }
    for (const auto& config :
         name.kind->callsServer ? std::span(target->configs) : std::span<const targets::ClientConfig>()) {
      visit(byHost_, config.destination.serverName());
    }
  };
  forEachKey(before, [&name](Index& index, const std::string& key) {
    index[key].erase(name);
    if (index[key].empty()) {
      index.erase(key);
    }
  });
  forEachKey(after, [&name](Index& index, const std::string& key) { index[key].insert(name); });
  onChange_(name, before, after);
}

bool TargetIndex::synced(const std::string& ns) const {
  return std::ranges::all_of(informers_, [&ns](const auto& entry) {
    return entry.second.synced(ns) || (entry.first->optional && entry.second.unknownResource());
  });
}

std::vector<targets::Name> TargetIndex::namesAt(const Index& index, const std::string& key) {
  const auto found = index.find(key);
  return found == index.end() ? std::vector<targets::Name>() : std::vector(found->second.begin(), found->second.end());
}

std::shared_ptr<const TargetIndex::Target> TargetIndex::find(const targets::Name& name) const {
  return informers_.at(name.kind).get(runtime::objectKey(name.ns, name.name));
}

std::vector<std::string> TargetIndex::certificates() const {
  std::vector<std::string> keys;
  keys.reserve(byCertificate_.size());
  for (const auto& [key, targets] : byCertificate_) {
    keys.push_back(key);
  }
  return keys;
}

std::vector<std::string> TargetIndex::certificatesOf(const targets::Name& target) const {
  const auto found = find(target);
  return found ? found->certificates : std::vector<std::string>();
}

reconcile::Cached<reconcile::StoredTarget> TargetIndex::get(const targets::Name& name,
                                                            const std::string& certificate) const {
  const auto found = find(name);
  return {found && std::ranges::binary_search(found->certificates, certificate) ? found : nullptr};
}

void TargetIndex::put(const kube::ObjectRef& ref, const Json& object) {
  informers_.at(targets::Name::of(ref).kind).in(ref.ns).put(object);
}

void TargetIndex::putAbsent(const kube::ObjectRef& ref, const std::string& believed) {
  reconcile::putAbsentIn(informers_.at(targets::Name::of(ref).kind).in(ref.ns), ref, believed);
}

} // namespace certkeeper::controllers
