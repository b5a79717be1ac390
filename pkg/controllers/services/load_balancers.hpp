#pragma once

#include "controllers/scope/queued_controller.hpp"
#include "controllers/scope/scoped_informer.hpp"
#include "controllers/scope/warning_filter.hpp"
#include "runtime/backoff.hpp"

namespace certkeeper::controllers {

struct LoadBalancerOptions {
  std::string className = "certificate-controller";
  std::string arn;
};

/// Keeps the certificate's ARN on each Service of our class, for AWS's load balancers.
class LoadBalancers : public QueuedController {
public:
  LoadBalancers(runtime::Manager& manager, Scope& scope, LoadBalancerOptions options);

private:
  struct Service {
    std::string uid;
    std::string resourceVersion;
    /// The values of our class annotation and then EasyMile's.
    std::vector<std::string> classes;
    /// A hash of its ARN annotation, which can be as long as 256 KiB.
    std::size_t arnHash = 0;
  };
  /// Slows our writes to a Service whose ARN someone keeps changing back.
  struct RateLimit {
    runtime::TokenBucket writes{1s, 4};
    MonotonicTime notBefore;
    bool warned = false;
  };

  [[nodiscard]] static std::optional<Service> readService(const Json& object);
  /// Returns an empty string if the Service has no class that we serve.
  [[nodiscard]] std::string arnFor(const Service& service) const;
  void recordWrite(const kube::ObjectRef& ref, const std::string& uid);

  [[nodiscard]] bool synced(const std::string& ns) const override { return services_.synced(ns); }
  void wakeAll() override;
  Task<runtime::Outcome> reconcile(std::string key) override;

  LoadBalancerOptions options_;
  std::map<std::string, RateLimit> rateLimits_;
  WarningFilter warnings_;
  ScopedInformer<Service> services_;
};

} // namespace certkeeper::controllers
