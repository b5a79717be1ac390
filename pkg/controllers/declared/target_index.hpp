#pragma once

#include "controllers/certificate/host.hpp"
#include "controllers/scope/scoped_informer.hpp"

namespace certkeeper::controllers {

inline constexpr auto injectAnnotation = "certkeeper.dev/inject-ca-from";
/// A ConfigMap needs it too, so that other ConfigMaps are not watched.
inline constexpr auto injectLabel = "certkeeper.dev/inject";

/// The objects that have asked for a certificate's CA, on one watch for each kind. No others are kept.
class TargetIndex {
public:
  using Wake = std::function<void(const std::string& certificate)>;

  TargetIndex(runtime::Manager& manager, const Scope& scope, Wake wake, const std::function<void()>& onStatus);

  [[nodiscard]] bool synced(const std::string& ns) const;
  [[nodiscard]] std::vector<rotation::TargetName> targetsOf(const std::string& certificate) const;
  /// All that some target asks for.
  [[nodiscard]] std::vector<std::string> certificates() const;
  [[nodiscard]] std::vector<std::string> certificatesOf(const rotation::TargetName& target) const;
  [[nodiscard]] const TrustClock& trustClock() const { return trustClock_; }

  /// Absent unless it asks for this certificate.
  [[nodiscard]] Cached<StoredTarget> get(const rotation::TargetName& name, const std::string& certificate) const;
  void put(const kube::ObjectRef& ref, const kube::Json& object);
  void putAbsent(const kube::ObjectRef& ref, const std::string& believed);

private:
  struct OptedIn : StoredTarget {
    std::vector<std::string> certificates;
  };

  [[nodiscard]] static std::optional<OptedIn> read(rotation::TargetKind kind, const kube::Json& object);
  [[nodiscard]] std::shared_ptr<const OptedIn> find(const rotation::TargetName& name) const;
  void changed(const rotation::TargetName& name, const OptedIn* before, const OptedIn* after);

  async::Loop& loop_;
  Wake wake_;
  TrustClock trustClock_;
  std::map<std::string, std::set<rotation::TargetName>> byCertificate_;
  std::map<rotation::TargetKind, ScopedInformer<OptedIn>> informers_;
};

} // namespace certkeeper::controllers
