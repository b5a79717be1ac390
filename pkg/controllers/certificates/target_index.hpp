#pragma once

#include "controllers/scope/scoped_informer.hpp"
#include "reconcile/object_store.hpp"

#include <set>

namespace certkeeper::controllers {

/// The objects that ask for a certificate's CA, or that make the API server call a server, on one watch for each kind.
class TargetIndex {
public:
  using Target = reconcile::StoredTarget;
  /// Null stands for absent.
  using OnChange = std::function<void(const targets::Name& name, const Target* before, const Target* after)>;

  /// Returns the sorted keys of the certificates that an object asks for.
  using AskedFor = std::vector<std::string> (*)(const targets::Kind& kind, const Json& object);

  /// With `askedFor` in place of our own annotation, it holds only the objects that ask, of the kinds that call a
  /// server.
  TargetIndex(runtime::Manager& manager, const Scope& scope, OnChange onChange, const std::function<void()>& onStatus,
              AskedFor askedFor = nullptr);

  /// Watches an optional kind too.
  void watch(runtime::Manager& manager, const Scope& scope, const targets::Kind& kind,
             const std::function<void()>& onStatus);
  /// Whether this cluster-scoped kind is watched, and the API server has it.
  [[nodiscard]] bool watches(const targets::Kind& kind) const;

  [[nodiscard]] bool synced(const std::string& ns) const;
  [[nodiscard]] std::shared_ptr<const Target> find(const targets::Name& name) const;
  [[nodiscard]] std::vector<targets::Name> targetsOf(const std::string& certificate) const {
    return namesAt(byCertificate_, certificate);
  }
  /// The objects that make the API server call this DNS name or address.
  [[nodiscard]] std::vector<targets::Name> callersOf(const std::string& host) const { return namesAt(byHost_, host); }
  /// The keys of all the certificates that some target asks for.
  [[nodiscard]] std::vector<std::string> certificates() const;
  [[nodiscard]] std::vector<std::string> certificatesOf(const targets::Name& target) const;
  [[nodiscard]] reconcile::TrustClock& trustClock() { return trustClock_; }

  /// The target counts as absent unless it asks for this certificate.
  [[nodiscard]] reconcile::Cached<Target> get(const targets::Name& name, const std::string& certificate) const;
  void put(const kube::ObjectRef& ref, const Json& object);
  void putAbsent(const kube::ObjectRef& ref, const std::string& believed);

private:
  using Index = std::map<std::string, std::set<targets::Name>>;

  [[nodiscard]] static std::vector<targets::Name> namesAt(const Index& index, const std::string& key);
  void changed(const targets::Name& name, const Target* before, const Target* after);

  async::Loop& loop_;
  OnChange onChange_;
  AskedFor askedFor_;
  reconcile::TrustClock trustClock_;
  Index byCertificate_;
  Index byHost_;
  std::map<const targets::Kind*, ScopedInformer<Target>> informers_;
};

} // namespace certkeeper::controllers
