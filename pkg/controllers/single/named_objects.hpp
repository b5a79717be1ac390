#pragma once

#include "controllers/certificate/host.hpp"
#include "runtime/informer.hpp"

namespace certkeeper::runtime {
class Manager;
}

namespace certkeeper::controllers {

/// The caches of one certificate, with a watch by name on each of its objects. So memory does not depend on what else
/// the cluster holds, and roles can name the objects.
class NamedObjects : public Host {
public:
  /// `onChange` is called when an object, or whether it can be read, changes.
  NamedObjects(runtime::Manager& manager, const rotation::Spec& spec, const std::function<void()>& onChange);

  /// Why there is too little to plan from yet; empty once there is enough.
  [[nodiscard]] std::string whyNotLoaded() const;
  /// The API server's certificate does not verify, which no retry will change.
  [[nodiscard]] bool serverIsUntrusted() const;

  [[nodiscard]] Cached<StoredSecret> secret(const kube::ObjectRef& ref) const override;
  [[nodiscard]] std::vector<rotation::TargetName> targets() const override { return targetNames_; }
  [[nodiscard]] Cached<StoredTarget> target(const rotation::TargetName& name) const override;
  [[nodiscard]] const TrustClock& trustClock() const override { return trustClock_; }
  void put(const kube::ObjectRef& ref, const kube::Json& object) override;
  void putAbsent(const kube::ObjectRef& ref, const std::string& believed) override;

private:
  std::vector<rotation::TargetName> targetNames_;
  TrustClock trustClock_;
  std::map<kube::ObjectRef, runtime::Informer<StoredSecret>> secrets_;
  std::map<kube::ObjectRef, runtime::Informer<StoredTarget>> targets_;
};

} // namespace certkeeper::controllers
