#pragma once

#include "api/serving_certificate.hpp"
#include "controllers/certificates/namespace_index.hpp"
#include "controllers/certificates/patches.hpp"
#include "controllers/certificates/target_index.hpp"

namespace certkeeper::controllers {

struct PublishOptions {
  /// The namespaces whose certificates may publish their CA. Publishing is off if there are none.
  std::vector<std::string> from;
  bool clusterTrustBundles = false;
};

/// Creates and removes the targets that `spec.publishCa` asks for. In between they are targets like any other, which
/// the reconciler keeps up to date.
class TrustPublisher {
public:
  struct Request {
    std::string certificate;
    /// Null to remove all that the certificate has published.
    const api::CaPublication* publication = nullptr;
    /// What a new target starts with. None is created while this is empty.
    std::string bundle;
    /// The roots to take out of a target that outlives its publication.
    std::function<std::set<rotation::Fingerprint>(const targets::Name&)> rootsToWithdraw;
  };

  struct Progress {
    /// Targets have been added or removed, and more may be left to do.
    bool wrote = false;
    bool outOfTime = false;
    /// When the next failed write may be tried again.
    std::optional<Duration> retryAfter;
  };

  TrustPublisher(runtime::Manager& manager, const Scope& scope, PublishOptions options,
                 const NamespaceIndex& namespaces, TargetIndex& targets);

  /// Whether the certificate asks for this target, and may.
  [[nodiscard]] bool publishes(const std::string& certificate, const api::CaPublication* publication,
                               const targets::Name& name) const;
  /// Writes for about a second at most, so that the certificate's own repairs can come between.
  Task<Progress> sync(const Request& request);
  /// The condition `Published`.
  [[nodiscard]] Condition condition(const std::string& certificate, const api::CaPublication& publication,
                                    const reconcile::CertificateStatus& current) const;
  void forget(const std::string& certificate) { failures_.erase(certificate); }

  /// The condition of a certificate whose namespace may not publish.
  [[nodiscard]] static Condition notAllowed(const std::string& ns);

private:
  struct Failure {
    std::string message;
    int count = 0;
    MonotonicTime retryAt;
  };
  /// Each target to change, and whether it is to be added.
  using Changes = std::map<targets::Name, bool>;

  [[nodiscard]] bool allows(const std::string& certificate) const;
  [[nodiscard]] std::vector<targets::Name> wanted(const std::string& certificate,
                                                  const api::CaPublication* publication) const;
  [[nodiscard]] bool isMarked(const targets::Name& name, const std::string& certificate) const;
  [[nodiscard]] Changes changesFor(const Request& request) const;
  void recordFailure(const std::string& certificate, const targets::Name& name, std::string message);
  Task<kube::Reply<>> add(const Request& request, targets::Name name);
  Task<kube::Reply<>> remove(const Request& request, targets::Name name);
  [[nodiscard]] kube::Reply<> store(const kube::ObjectRef& ref, const kube::Reply<Json>& reply);

  runtime::Manager& manager_;
  const Scope& scope_;
  PublishOptions options_;
  const NamespaceIndex& namespaces_;
  TargetIndex& targets_;
  std::map<std::string, std::map<targets::Name, Failure>> failures_;
};

} // namespace certkeeper::controllers
