#include "cli/status/reader.hpp"

#include "api/serving_certificate.hpp"
#include "kube/listing.hpp"
#include "secrets/stored.hpp"

namespace certkeeper::status {

Task<kube::Reply<Json>> Reader::get(kube::ObjectRef ref) {
  if (const auto found = known_.find(ref); found != known_.end()) {
    co_return found->second;
  }
  const auto object = co_await client_.get(ref);
  if (!object && !object.error().notFound()) {
    co_return object.error();
  }
  co_return known_[ref] = object ? *object : Json();
}

Task<kube::Reply<std::vector<Json>>> Reader::list(kube::Resource resource, std::string ns, std::string labelSelector) {
  kube::Selection selection;
  selection.ns = std::move(ns);
  selection.labelSelector = std::move(labelSelector);
  auto objects = co_await kube::listAll(client_, resource, selection);
  if (objects) {
    for (const auto& object : *objects) {
      known_[{resource, kube::namespaceOf(object), kube::nameOf(object)}] = object;
    }
  }
  co_return objects;
}

Task<kube::Reply<std::vector<Json>>> Reader::managedSecrets(std::string ns) {
  return list(kube::resources::secret, std::move(ns), fmt::format("{}=true", secrets::managedLabel));
}

Task<kube::Reply<std::vector<Json>>> Reader::declaredCertificates(std::string ns) {
  auto objects = co_await list(api::servingCertificates, ns, std::string());
  if (!objects && (objects.error().notFound() || objects.error().forbidden())) {
    co_return std::vector<Json>();
  }
  co_return objects;
}

} // namespace certkeeper::status
