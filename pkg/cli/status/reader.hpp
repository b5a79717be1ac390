#pragma once

#include "kube/client.hpp"

#include <map>

namespace certkeeper::status {

/// Reads from the API server and caches the results, so that one command reads no object twice.
class Reader {
public:
  explicit Reader(kube::Client& client) : client_(client) {}

  /// Returns null for an object that does not exist.
  Task<kube::Reply<Json>> get(kube::ObjectRef ref);
  /// These two list a namespace, or all if `ns` is empty.
  Task<kube::Reply<std::vector<Json>>> managedSecrets(std::string ns);
  /// Empty where the resource is not installed, or not ours to list.
  Task<kube::Reply<std::vector<Json>>> declaredCertificates(std::string ns);

private:
  Task<kube::Reply<std::vector<Json>>> list(kube::Resource resource, std::string ns, std::string labelSelector);

  kube::Client& client_;
  std::map<kube::ObjectRef, Json> known_;
};

} // namespace certkeeper::status
