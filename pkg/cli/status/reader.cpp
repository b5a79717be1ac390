#include "cli/status/reader.hpp"

#include "base/text.hpp"
#include "kube/listing.hpp"
#include "secrets/stored.hpp"

#include <algorithm>

namespace certkeeper::status {
namespace {

/// For more objects of one resource than this, a list is cheaper than a request for each.
constexpr std::size_t maxSingleReads = 8;

std::string managedSelector() { return fmt::format("{}=true", secrets::managedLabel); }

} // namespace

WallTime lastChangeOf(const Json& object) {
  auto last = parseTime(stringAt(object, {"metadata", "creationTimestamp"}));
  for (const auto& entry : itemsAt(object, {"metadata", "managedFields"})) {
    last = std::max(last, parseTime(stringAt(entry, {"time"})));
  }
  return last.value_or(WallTime());
}

Task<kube::Reply<Json>> Reader::get(kube::ObjectRef ref) {
  if (const auto found = objects_.find(ref); found != objects_.end()) {
    co_return found->second;
  }
  if (lists_.contains({ref.resource, ""}) || lists_.contains({ref.resource, ref.ns})) {
    co_return Json();
  }
  if (const auto denied = denials_.find(ref); denied != denials_.end()) {
    co_return denied->second;
  }
  const auto object = co_await client_.get(ref);
  if (!object && !object.error().notFound()) {
    if (object.error().forbidden()) {
      denials_[ref] = object.error();
    }
    co_return object.error();
  }
  co_return objects_[ref] = object ? *object : Json();
}

Task<kube::Reply<std::vector<Json>>> Reader::list(kube::Resource resource, std::string ns, std::string labelSelector) {
  kube::Selection selection;
  selection.ns = std::move(ns);
  selection.labelSelector = std::move(labelSelector);
  auto objects = co_await kube::listAll(client_, resource, selection);
  if (objects) {
    for (const auto& object : *objects) {
      objects_[{resource, kube::namespaceOf(object), kube::nameOf(object)}] = object;
    }
  }
  co_return objects;
}

Task<kube::Reply<Reader::List>> Reader::managedSecrets(std::string ns) {
  if (!managedSecrets_.contains(ns) && !managedSecrets_.contains("")) {
    auto listed = co_await list(kube::resources::secret, ns, managedSelector());
    if (!listed) {
      co_return listed.error();
    }
    if (ns.empty()) {
      for (const auto& secret : *listed) {
        managedSecrets_[kube::namespaceOf(secret)].push_back(secret);
      }
    }
    managedSecrets_[ns] = std::move(*listed);
  }
  co_return &managedSecrets_[ns];
}

Task<kube::Reply<Reader::List>> Reader::all(kube::Resource resource, std::string ns) {
  const std::pair key(resource, ns);
  if (!lists_.contains(key)) {
    auto objects = co_await list(resource, ns, std::string());
    if (!objects && !objects.error().notFound()) {
      co_return objects.error();
    }
    lists_[key] = objects ? std::move(*objects) : std::vector<Json>();
  }
  co_return &lists_.at(key);
}

Task<kube::Reply<>> Reader::stream(kube::Resource resource, kube::Selection selection, Visitor visitor) {
  const kube::ItemHandler onItem = [&visitor](const Json& object, const std::string& /*defect*/) { visitor(object); };
  auto listed = co_await kube::visitAll(client_, resource, selection, onItem);
  co_return listed;
}

Task<bool> Reader::visitManagedSecrets(std::string ns, Visitor visitor) {
  if (const auto cached = managedSecrets_.find(ns); cached != managedSecrets_.end()) {
    std::ranges::for_each(cached->second, visitor);
    co_return true;
  }
  kube::Selection selection;
  selection.ns = ns;
  selection.labelSelector = managedSelector();
  selection.metadataOnly = true;
  const auto listed = co_await stream(kube::resources::secret, selection, visitor);
  co_return listed.has_value();
}

Task<bool> Reader::visit(kube::Resource resource, std::string ns, Visitor visitor) {
  if (const auto cached = lists_.find({resource, ns}); cached != lists_.end()) {
    std::ranges::for_each(cached->second, visitor);
    co_return true;
  }
  kube::Selection selection;
  selection.ns = ns;
  const auto listed = co_await stream(resource, selection, visitor);
  co_return listed.has_value();
}

Task<kube::Reply<>> Reader::visitServices(std::string ns, Visitor visitor) {
  kube::Selection selection;
  selection.ns = ns;
  selection.metadataOnly = true;
  auto listed = co_await stream(kube::resources::service, selection, visitor);
  co_return listed;
}

Task<bool> Reader::fetchByList(std::string ns, std::set<kube::ObjectRef> refs, SecretList which) {
  const auto resource = refs.begin()->resource;
  const bool isSecret = resource == kube::resources::secret;
  kube::Selection selection;
  selection.ns = std::move(ns);
  selection.labelSelector = isSecret && which == SecretList::Managed ? managedSelector() : "";
  selection.metadataOnly = isSecret && which == SecretList::NamesOfAll;
  if (const auto* kind = targets::kindOf(resource)) {
    selection.skipKeys = split(kind->skippedKey, ',');
  }
  const kube::ItemHandler keep = [&](const Json& object, const std::string& defect) {
    const kube::ObjectRef ref(resource, kube::namespaceOf(object), kube::nameOf(object));
    if (refs.erase(ref) > 0 && defect.empty() && !selection.metadataOnly) {
      objects_.try_emplace(ref, object);
    }
  };
  const auto listed = co_await kube::visitAll(client_, resource, selection, keep);
  if (listed && selection.labelSelector.empty()) {
    for (const auto& absent : refs) {
      objects_.try_emplace(absent);
    }
  }
  co_return listed.has_value();
}

Task<> Reader::prefetchAnySecrets(std::set<kube::ObjectRef> refs) {
  // Most are certificates that have yet to be issued, so the names usually settle it, and no other Secret is read.
  co_await prefetch(refs, SecretList::NamesOfAll);
  co_await prefetch(refs, SecretList::All);
}

Task<> Reader::prefetch(std::set<kube::ObjectRef> refs, SecretList which) {
  // The empty namespace sorts first, and stands for all. The others are tried only if that list is refused.
  std::map<std::pair<kube::Resource, std::string>, std::set<kube::ObjectRef>> groups;
  for (const auto& ref : refs) {
    if (!objects_.contains(ref)) {
      groups[{ref.resource, ""}].insert(ref);
      groups[{ref.resource, ref.ns}].insert(ref);
    }
  }
  std::set<kube::Resource> done;
  for (const auto& group : groups) {
    const auto& [resource, ns] = group.first;
    const auto& wanted = group.second;
    const bool tooWide = ns != wanted.begin()->ns && wanted.begin()->ns == wanted.rbegin()->ns;
    if (wanted.size() <= maxSingleReads || tooWide || done.contains(resource)) {
      continue;
    }
    const bool listed = co_await fetchByList(ns, wanted, which);
    if (listed && ns.empty()) {
      done.insert(resource);
    }
  }
}

Task<Reader::List> Reader::optedInConfigMaps() {
  if (!optedInConfigMaps_) {
    const auto selector = fmt::format("{}=true", targets::kindOf(kube::resources::configMap)->optInLabel);
    auto listed = co_await list(kube::resources::configMap, std::string(), selector);
    // Another inspection may have listed them meanwhile, and may be using that list.
    if (!optedInConfigMaps_) {
      optedInConfigMaps_ = std::move(listed);
    }
  }
  co_return *optedInConfigMaps_ ? &**optedInConfigMaps_ : nullptr;
}

Task<const CallerList*> Reader::callers() {
  if (callers_) {
    co_return &*callers_;
  }
  CallerList found;
  for (const auto& kind : targets::kinds()) {
    if (!kind.callsServer) {
      continue;
    }
    kube::Selection selection;
    selection.skipKeys = split(kind.skippedKey, ',');
    const auto objects = co_await kube::listAll(client_, kind.resource, selection);
    if (!objects) {
      found.unlisted.push_back(kind.resource.plural);
      continue;
    }
    for (const auto& object : *objects) {
      if (auto configs = kind.read(object); !configs.empty()) {
        const auto source = certmanager::caSourceOf(object);
        found.callers.push_back({{&kind, "", kube::nameOf(object)},
                                 std::move(configs),
                                 split(stringAt(object, {"metadata", "annotations", targets::injectAnnotation}), ','),
                                 source ? *source : certmanager::CaSource()});
      }
    }
  }
  co_return &callers_.emplace(std::move(found));
}

Task<Reader::List> Reader::operatorLeases() {
  if (!operatorLeases_) {
    kube::Selection selection;
    // That namespace has one Lease for each node.
    selection.fieldSelector = "metadata.namespace!=kube-node-lease";
    auto leases = co_await kube::listAll(client_, kube::resources::lease, selection);
    operatorLeases_ = leases ? std::move(*leases) : std::vector<Json>();
    // The operator's default name and the chart's both contain "certkeeper". `run` names its Lease after a TLS Secret.
    std::erase_if(*operatorLeases_, [](const Json& lease) {
      const auto name = kube::nameOf(lease);
      return name.find("certkeeper") == std::string::npos || name.ends_with("-tls");
    });
  }
  co_return &*operatorLeases_;
}

} // namespace certkeeper::status
