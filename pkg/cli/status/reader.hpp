#pragma once

#include "api/certmanager/injection.hpp"
#include "secrets/parse_cache.hpp"
#include "targets/name.hpp"

#include <map>
#include <set>

namespace certkeeper::status {

/// A webhook configuration, CRD or APIService through which the API server calls a server.
struct Caller {
  targets::Name name;
  std::vector<targets::ClientConfig> configs;
  /// The entries of its annotation `certkeeper.dev/inject-ca-from`.
  std::vector<std::string> injectFrom;
  /// What it asks cert-manager's injector for.
  certmanager::CaSource caSource;
};

struct CallerList {
  std::vector<Caller> callers;
  /// The resources that could not be listed.
  std::vector<std::string> unlisted;
};

/// When the object was last written, by the API server's clock. Of an object from a list, only the creation is known.
[[nodiscard]] WallTime lastChangeOf(const Json& object);

/// Reads from the API server and caches the results, so that one command reads no object or list twice.
class Reader {
public:
  /// It is valid for as long as the reader is.
  using List = const std::vector<Json>*;
  using Visitor = std::function<void(const Json&)>;

  Reader(kube::Client& client, WallTime now) : client_(client), createdAt_(now) {}

  /// Nothing in the cache is older than this.
  [[nodiscard]] WallTime createdAt() const { return createdAt_; }

  /// The certificates of a shared CA all read the same CA Secret and bundle, which are parsed once.
  [[nodiscard]] secrets::ParseCache& parsed() { return parsed_; }

  /// Returns null for an object that does not exist.
  Task<kube::Reply<Json>> get(kube::ObjectRef ref);
  /// Lists the Secrets with our label in a namespace, or in all namespaces if `ns` is empty.
  Task<kube::Reply<List>> managedSecrets(std::string ns);
  /// Returns none if the resource is not installed.
  Task<kube::Reply<List>> all(kube::Resource resource, std::string ns);
  /// These two show what the two above would list, and keep nothing. Of a Secret, they may show only the metadata. They
  /// return false if the list fails.
  Task<bool> visitManagedSecrets(std::string ns, Visitor visitor);
  Task<bool> visit(kube::Resource resource, std::string ns, Visitor visitor);
  /// Shows the metadata of each Service, and keeps nothing.
  Task<kube::Reply<>> visitServices(std::string ns, Visitor visitor);
  /// Lists the resources of which many objects are wanted, so that `get` needs no request for each. Of Secrets, it
  /// finds only those with our label.
  Task<> prefetch(std::set<kube::ObjectRef> refs) { return prefetch(std::move(refs), SecretList::Managed); }
  /// The same for Secrets that may lack our label, or not exist.
  Task<> prefetchAnySecrets(std::set<kube::ObjectRef> refs);
  /// Lists the ConfigMaps that the operator watches, in all namespaces. Returns null if they cannot be listed.
  Task<List> optedInConfigMaps();
  /// Lists the callers of every server in the cluster.
  Task<const CallerList*> callers();
  /// Lists the Leases that may be an operator's. Returns none if Leases cannot be listed.
  Task<List> operatorLeases();

private:
  enum class SecretList { Managed, NamesOfAll, All };

  Task<kube::Reply<std::vector<Json>>> list(kube::Resource resource, std::string ns, std::string labelSelector);
  Task<kube::Reply<>> stream(kube::Resource resource, kube::Selection selection, Visitor visitor);
  Task<> prefetch(std::set<kube::ObjectRef> refs, SecretList which);
  Task<bool> fetchByList(std::string ns, std::set<kube::ObjectRef> refs, SecretList which);

  kube::Client& client_;
  WallTime createdAt_;
  secrets::ParseCache parsed_;
  std::map<kube::ObjectRef, Json> objects_;
  std::map<kube::ObjectRef, kube::ApiError> denials_;
  /// By resource and namespace.
  std::map<std::pair<kube::Resource, std::string>, std::vector<Json>> lists_;
  /// The key is a namespace, or empty for all namespaces.
  std::map<std::string, std::vector<Json>> managedSecrets_;
  std::optional<kube::Reply<std::vector<Json>>> optedInConfigMaps_;
  std::optional<CallerList> callers_;
  std::optional<std::vector<Json>> operatorLeases_;
};

} // namespace certkeeper::status
