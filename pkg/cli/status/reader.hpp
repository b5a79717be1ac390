#pragma once

#include "targets/name.hpp"

#include <map>

namespace certkeeper::status {

/// A webhook configuration, CRD or APIService through which the API server calls a server.
struct Caller {
  targets::Name name;
  std::vector<targets::ClientConfig> configs;
  /// The entries of its annotation `certkeeper.dev/inject-ca-from`.
  std::vector<std::string> injectFrom;
};

struct CallerList {
  std::vector<Caller> callers;
  /// The resources that could not be listed.
  std::vector<std::string> unlisted;
};

/// Reads from the API server and caches the results, so that one command reads no object or list twice.
class Reader {
public:
  /// It is valid for as long as the reader is.
  using List = const std::vector<Json>*;

  Reader(kube::Client& client, WallTime now) : client_(client), createdAt_(now) {}

  /// Nothing in the cache is older than this.
  [[nodiscard]] WallTime createdAt() const { return createdAt_; }

  /// Returns null for an object that does not exist.
  Task<kube::Reply<Json>> get(kube::ObjectRef ref);
  /// Lists the Secrets with our label in a namespace, or in all namespaces if `ns` is empty.
  Task<kube::Reply<List>> managedSecrets(std::string ns);
  /// Returns none if the resource is not installed.
  Task<kube::Reply<std::vector<Json>>> servingCertificates(std::string ns);
  /// Lists the callers of every server in the cluster.
  Task<const CallerList*> callers();
  /// Lists the Leases that may be an operator's. Returns none if Leases cannot be listed.
  Task<List> operatorLeases();

private:
  Task<kube::Reply<std::vector<Json>>> list(kube::Resource resource, std::string ns, std::string labelSelector);

  kube::Client& client_;
  WallTime createdAt_;
  std::map<kube::ObjectRef, Json> objects_;
  /// The key is a namespace, or empty for all namespaces.
  std::map<std::string, std::vector<Json>> managedSecrets_;
  std::optional<CallerList> callers_;
  std::optional<std::vector<Json>> operatorLeases_;
};

} // namespace certkeeper::status
