#include "cli/status/reader.hpp"

#include "api/serving_certificate.hpp"
#include "base/text.hpp"
#include "kube/listing.hpp"
#include "secrets/stored.hpp"

namespace certkeeper::status {

Task<kube::Reply<Json>> Reader::get(kube::ObjectRef ref) {
  if (const auto found = objects_.find(ref); found != objects_.end()) {
    co_return found->second;
  }
  const auto object = co_await client_.get(ref);
  if (!object && !object.error().notFound()) {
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
    auto listed = co_await list(kube::resources::secret, ns, fmt::format("{}=true", secrets::managedLabel));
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

Task<kube::Reply<std::vector<Json>>> Reader::servingCertificates(std::string ns) {
  auto objects = co_await list(api::servingCertificates, ns, std::string());
  if (!objects && objects.error().notFound()) {
    co_return std::vector<Json>();
  }
  co_return objects;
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
        found.callers.push_back({{&kind, "", kube::nameOf(object)},
                                 std::move(configs),
                                 split(stringAt(object, {"metadata", "annotations", targets::injectAnnotation}), ',')});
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
