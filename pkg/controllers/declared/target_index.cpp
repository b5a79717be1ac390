#include "controllers/declared/target_index.hpp"

#include "base/text.hpp"
#include "controllers/certificate/informers.hpp"

namespace certkeeper::controllers {
namespace {

runtime::Query targetsOfKind(rotation::TargetKind kind) {
  runtime::Query query(resourceOf(kind));
  query.pageSize = 50;
  if (kind == rotation::TargetKind::Crd) {
    query.selection.skipKeys = {"schema"};
    query.pageSize = 10;
  } else if (kind == rotation::TargetKind::ConfigMap) {
    query.selection.labelSelector = fmt::format("{}=true", injectLabel);
  }
  return query;
}

} // namespace

TargetIndex::TargetIndex(runtime::Manager& manager, const Scope& scope, Wake wake,
                         const std::function<void()>& onStatus)
    : loop_(manager.loop()), wake_(std::move(wake)) {
  for (const auto kind : targetKinds) {
    const auto onChange = [this, kind](const std::string& key, const OptedIn* before, const OptedIn* after) {
      auto [ns, name] = splitKey(key);
      changed({kind, std::move(ns), std::move(name)}, before, after);
    };
    informers_.try_emplace(kind, manager, scope, targetsOfKind(kind), std::bind_front(read, kind), onChange, onStatus);
  }
}

std::optional<TargetIndex::OptedIn> TargetIndex::read(rotation::TargetKind kind, const kube::Json& object) {
  const auto sources = split(kube::stringAt(object, {"metadata", "annotations", injectAnnotation}), ',');
  const bool unlabelled =
      kind == rotation::TargetKind::ConfigMap && kube::stringAt(object, {"metadata", "labels", injectLabel}) != "true";
  if (sources.empty() || unlabelled) {
    return std::nullopt;
  }
  OptedIn target{readTarget(kind, object)};
  for (const auto& source : sources) {
    const auto parts = split(source, '/');
    if (parts.size() == 2 && kube::isDnsLabel(parts[0]) && kube::isDnsSubdomain(parts[1])) {
      target.certificates.push_back(runtime::objectKey(parts[0], parts[1]));
    } else {
      log::warning(
          fmt::format("{} gets no CA from {}: its annotation {} must list NAMESPACE/NAME of ServingCertificates",
                      kube::ObjectRef(resourceOf(kind), kube::namespaceOf(object), kube::nameOf(object)).text(),
                      quote(source), injectAnnotation));
    }
  }
  return target;
}

void TargetIndex::changed(const rotation::TargetName& name, const OptedIn* before, const OptedIn* after) {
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

std::vector<rotation::TargetName> TargetIndex::targetsOf(const std::string& certificate) const {
  const auto found = byCertificate_.find(certificate);
  return found == byCertificate_.end() ? std::vector<rotation::TargetName>()
                                       : std::vector(found->second.begin(), found->second.end());
}

std::shared_ptr<const TargetIndex::OptedIn> TargetIndex::find(const rotation::TargetName& name) const {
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

std::vector<std::string> TargetIndex::certificatesOf(const rotation::TargetName& target) const {
  const auto found = find(target);
  return found ? found->certificates : std::vector<std::string>();
}

Cached<StoredTarget> TargetIndex::get(const rotation::TargetName& name, const std::string& certificate) const {
  const auto found = find(name);
  return {found && std::ranges::count(found->certificates, certificate) > 0 ? found : nullptr};
}

void TargetIndex::put(const kube::ObjectRef& ref, const kube::Json& object) {
  informers_.at(targetNameOf(ref).kind).in(ref.ns).put(object);
}

void TargetIndex::putAbsent(const kube::ObjectRef& ref, const std::string& believed) {
  putAbsentIn(informers_.at(targetNameOf(ref).kind).in(ref.ns), ref, believed);
}

} // namespace certkeeper::controllers
