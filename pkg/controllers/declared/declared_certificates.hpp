#pragma once

#include "controllers/certificate/keeper.hpp"
#include "controllers/declared/resource.hpp"
#include "controllers/declared/secret_index.hpp"
#include "controllers/declared/target_index.hpp"
#include "controllers/declared/turns.hpp"
#include "controllers/probe/prober.hpp"
#include "controllers/scope/queued_controller.hpp"

namespace certkeeper::controllers {

struct DeclaredOptions {
  /// For the certificates that name none.
  std::string clusterDomain;
  Duration probeInterval = defaultProbeInterval;
};

/// The controller of ServingCertificates: a Keeper for each, over caches that all share.
class DeclaredCertificates : public QueuedController {
public:
  DeclaredCertificates(runtime::Manager& manager, Scope& scope, DeclaredOptions options);

private:
  friend class Reconciliation;

  /// What we know of one certificate between passes.
  struct Tenant {
    std::string uid;
    std::int64_t generation = 0;
    /// Of the status that we last found right, or sent.
    std::size_t statusHash = 0;
    /// Something has changed since its last pass began.
    bool changed = false;
    /// Its last pass left the first status for later.
    bool statusOwed = false;
    std::optional<MonotonicTime> withdrawingSince;
    std::optional<Keeper> keeper;
    std::unique_ptr<Obstacle> obstacle;
    std::unique_ptr<Prober> prober;
    std::optional<std::vector<rotation::ServerView>> servers;
  };

  [[nodiscard]] bool synced(const std::string& ns) const override {
    return certificates_.synced(ns) && secrets_.synced(ns) && targets_.synced(ns);
  }
  void wakeAll() override;
  Task<runtime::Outcome> reconcile(std::string key) override;

  /// A target's annotation may have a typing mistake.
  void warnOfOrphans(const std::string& key) const;
  void declarationChanged(const std::string& key, const Declaration* before, const Declaration* after);
  [[nodiscard]] bool isLastWritten(const std::string& key, const Declaration& declaration) const;
  /// A repair goes ahead of first issues.
  void wakeForChange(const std::string& key);

  DeclaredOptions options_;
  std::map<std::string, Tenant> tenants_;
  /// The certificate that is putting its own write in a cache, and need not be woken by it.
  std::string writer_;
  /// For RSA keys, which one thread makes: most workers stay free for repairs.
  Turns keyTurns_;
  SecretIndex secrets_;
  TargetIndex targets_;
  ScopedInformer<Declaration> certificates_;
  metrics::Registration metrics_;
};

} // namespace certkeeper::controllers
