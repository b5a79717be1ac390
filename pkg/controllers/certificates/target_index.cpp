#include "controllers/certificates/target_index.hpp"

#include "base/text.hpp"
#include "reconcile/informers.hpp"

namespace certkeeper::controllers {
namespace {

runtime::Query targetsOfKind(const targets::Kind& kind) {
  runtime::Query query(kind.resource);
  query.pageSize = kind.pageSize;
  query.selection.skipKeys = split(kind.skippedKey, ',');
  query.selection.labelSelector = kind.optInLabel.empty() ? "" : fmt::format("{}=true", kind.optInLabel);
  return query;
}

} // namespace

TargetIndex::TargetIndex(runtime::Manager& manager, const Scope& scope, Wake wake,
                         const std::function<void()>& onStatus)
    : loop_(manager.loop()), wake_(std::move(wake)) {
  for (const auto& each : targets::kinds()) {
    const auto* kind = &each;
    const auto onChange = [this, kind](const std::string& key, const OptedIn* before, const OptedIn* after) {
      auto [ns, name] = splitKey(key);
      changed({kind, std::move(ns), std::move(name)}, before, after);
    };
    informers_.try_emplace(kind, manager, scope, targetsOfKind(each), std::bind_front(read, kind), onChange, onStatus);
  }
}

std::optional<TargetIndex::OptedIn> TargetIndex::read(const targets::Kind* kind, const Json& object) {
  const auto sources = split(stringAt(object, {"metadata", "annotations", injectAnnotation}), ',');
  const bool unlabelled =
      !kind->optInLabel.empty() && stringAt(object, {"metadata", "labels", kind->optInLabel}) != "true";
  if (sources.empty() || unlabelled) {
    return std::nullopt;
  }
  OptedIn target{reconcile::readTarget(kind, object)};
  for (const auto& source : sources) {
    const auto parts = split(source, '/');
    if (parts.size() == 2 && kube::isDnsLabel(parts[0]) && kube::isDnsSubdomain(parts[1])) {
      target.certificates.push_back(runtime::objectKey(parts[0], parts[1]));
    } else {
      log::warning(
          fmt::format("{} gets no CA from {}: its annotation {} must list NAMESPACE/NAME of ServingCertificates",
                      kube::ObjectRef(kind->resource, kube::namespaceOf(object), kube::nameOf(object)).text(),
                      quote(source), injectAnnotation));
    }
  }
  return target;
}

void TargetIndex::changed(const targets::Name& name, const OptedIn* before, const OptedIn* after) {
  trustClock_.see(name, before, after, loop_.monotonic());
  if (before != nullptr) {
    for (const auto& certificate : before->certificates) {
      auto& targets = byCertificate_[certificate];
      targets.erase(name);
      if (targets.empty()) {
        byCertificate_.erase(certificate);
      }
      wake_(certificate);
    }
  }
  if (after != nullptr) {
    for (const auto& certificate : after->certificates) {
      byCertificate_[certificate].insert(name);
      wake_(certificate);
    }
  }
}

bool TargetIndex::synced(const std::string& ns) const {
  return std::ranges::all_of(informers_, [&ns](const auto& entry) { return entry.second.synced(ns); });
}

std::vector<targets::Name> TargetIndex::targetsOf(const std::string& certificate) const {
  const auto found = byCertificate_.find(certificate);
  return found == byCertificate_.end() ? std::vector<targets::Name>()
                                       : std::vector(found->second.begin(), found->second.end());
}

std::shared_ptr<const TargetIndex::OptedIn> TargetIndex::find(const targets::Name& name) const {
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
  return {found && std::ranges::count(found->certificates, certificate) > 0 ? found : nullptr};
}

void TargetIndex::put(const kube::ObjectRef& ref, const Json& object) {
  informers_.at(targets::Name::of(ref).kind).in(ref.ns).put(object);
}

void TargetIndex::putAbsent(const kube::ObjectRef& ref, const std::string& believed) {
  reconcile::putAbsentIn(informers_.at(targets::Name::of(ref).kind).in(ref.ns), ref, believed);
}

} // namespace certkeeper::controllers
