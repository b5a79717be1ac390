#pragma once

#include "reconcile/object_store.hpp"
#include "runtime/informer.hpp"
#include "runtime/manager.hpp"

namespace certkeeper::controllers {

/// The caches of one certificate, with a watch by name on each of its objects. So memory does not depend on what else
/// the cluster holds, and roles can name the objects.
class NamedObjects : public reconcile::ObjectStore {
public:
  /// `onChange` is called when an object, or whether it can be read, changes.
  NamedObjects(runtime::Manager& manager, const secrets::Spec& spec, const std::function<void()>& onChange);

  /// Why there is too little to plan from yet; empty once there is enough.
  [[nodiscard]] std::string whyNotLoaded() const;
  /// The API server's certificate does not verify, which no retry will change.
  [[nodiscard]] bool serverIsUntrusted() const;

  [[nodiscard]] reconcile::Cached<reconcile::StoredSecret> secret(const kube::ObjectRef& ref) const override;
  [[nodiscard]] std::vector<targets::Name> targets() const override { return targetNames_; }
  [[nodiscard]] reconcile::Cached<reconcile::StoredTarget> target(const targets::Name& name) const override;
  [[nodiscard]] reconcile::TrustClock& trustClock() override { return trustClock_; }
  void put(const kube::ObjectRef& ref, const Json& object) override;
  void putAbsent(const kube::ObjectRef& ref, const std::string& believed) override;

private:
  std::vector<targets::Name> targetNames_;
  reconcile::TrustClock trustClock_;
  std::map<kube::ObjectRef, runtime::Informer<reconcile::StoredSecret>> secrets_;
  std::map<kube::ObjectRef, runtime::Informer<reconcile::StoredTarget>> targets_;
};

} // namespace certkeeper::controllers
