#pragma once

#include "controllers/scope/scoped_informer.hpp"
#include "reconcile/object_store.hpp"

namespace certkeeper::controllers {

using targets::injectAnnotation;

/// The objects that have asked for a certificate's CA, on one watch for each kind. No others are kept.
class TargetIndex {
public:
  using Wake = std::function<void(const std::string& certificate)>;

  TargetIndex(runtime::Manager& manager, const Scope& scope, Wake wake, const std::function<void()>& onStatus);

  [[nodiscard]] bool synced(const std::string& ns) const;
  [[nodiscard]] std::vector<targets::Name> targetsOf(const std::string& certificate) const;
  /// All that some target asks for.
  [[nodiscard]] std::vector<std::string> certificates() const;
  [[nodiscard]] std::vector<std::string> certificatesOf(const targets::Name& target) const;
  [[nodiscard]] reconcile::TrustClock& trustClock() { return trustClock_; }

  /// Absent unless it asks for this certificate.
  [[nodiscard]] reconcile::Cached<reconcile::StoredTarget> get(const targets::Name& name,
                                                               const std::string& certificate) const;
  void put(const kube::ObjectRef& ref, const Json& object);
  void putAbsent(const kube::ObjectRef& ref, const std::string& believed);

private:
  struct OptedIn : reconcile::StoredTarget {
    std::vector<std::string> certificates;
  };

  [[nodiscard]] static std::optional<OptedIn> read(const targets::Kind* kind, const Json& object);
  [[nodiscard]] std::shared_ptr<const OptedIn> find(const targets::Name& name) const;
  void changed(const targets::Name& name, const OptedIn* before, const OptedIn* after);

  async::Loop& loop_;
  Wake wake_;
  reconcile::TrustClock trustClock_;
  std::map<std::string, std::set<targets::Name>> byCertificate_;
  std::map<const targets::Kind*, ScopedInformer<OptedIn>> informers_;
};

} // namespace certkeeper::controllers
