#pragma once

#include "controllers/registration/manifest.hpp"
#include "runtime/informer.hpp"
#include "runtime/manager.hpp"
#include "runtime/workers.hpp"
#include "secrets/observe.hpp"

namespace certkeeper::controllers {

struct RegistrationOptions {
  std::vector<Configuration> configurations;
  bool unregisterOnExit = false;
  /// The ClusterRole that owns the configurations if they are unregistered on exit; empty for none.
  std::string ownerRole;
};

/// Writes webhook configurations once their server answers with a trusted leaf, and again if they are deleted.
///
/// An existing configuration is written only when this replica starts or becomes the leader. So the replicas of a
/// rolling upgrade do not overwrite each other in a loop, and an edit made in an emergency stays.
class Registrar : public runtime::Controller {
public:
  using OnEvent = std::function<void(runtime::Event)>;

  Registrar(runtime::Manager& manager, secrets::Spec spec, RegistrationOptions options, OnEvent onEvent);

  void leadershipChanged() override;
  [[nodiscard]] bool alive() const override { return !workers_.stuck(); }
  /// Registration needs a ready Pod behind the Service, so readiness must not depend on registration.
  [[nodiscard]] bool ready() const override { return true; }
  Task<> stop(Duration limit) override;

  /// Takes the CAs to register from each plan of the certificate.
  void review(const secrets::Observation& observation, const rotation::Plan& plan);

private:
  struct CachedConfiguration {
    bool leaving = false;
  };

  struct Entry {
    Configuration configuration;
    kube::ObjectRef ref;
    std::unique_ptr<runtime::Informer<CachedConfiguration>> informer;
    bool written = false;
    /// A cause that keeps it from being written is logged only when it changes.
    std::string lastLoggedCause;
  };

  void enqueueAll();
  Task<runtime::Outcome> reconcile(std::string key);
  Task<Result<std::vector<tlsprobe::Endpoint>>> serversOf(targets::Destination destination);
  Task<Result<>> verify(targets::Destination destination);
  Task<runtime::Outcome> write(Entry& entry);
  Task<> unregisterOne(const Entry& entry);

  runtime::Manager& manager_;
  secrets::Spec spec_;
  OnEvent onEvent_;
  bool unregisterOnExit_;
  std::string ownerRole_;
  /// The CAs to register. There are none until a usable leaf is stored.
  pki::Certificates roots_;
  /// Each warning about a Service is given once.
  std::set<std::string> warnings_;
  bool leading_;
  std::size_t unregistering_ = 0;
  runtime::WorkQueue queue_;
  std::map<std::string, Entry> entries_;
  runtime::Workers workers_;
};

} // namespace certkeeper::controllers
