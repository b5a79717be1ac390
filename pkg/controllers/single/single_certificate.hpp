#pragma once

#include "controllers/mounts/mount_refresher.hpp"
#include "controllers/single/named_objects.hpp"
#include "controllers/single/sidecar.hpp"
#include "reconcile/certificate_state.hpp"
#include "runtime/manager.hpp"
#include "runtime/ticker.hpp"

namespace certkeeper::controllers {

struct SingleOptions {
  secrets::Spec spec;
  delivery::Options delivery;
  Duration resync = 12h;
  /// Write nothing until every target exists and points at us.
  bool awaitTargets = false;
  bool refreshMounts = false;
};

/// The controller of `run` and `ensure`: one certificate, described by flags.
class SingleCertificate : public runtime::Controller {
public:
  SingleCertificate(runtime::Manager& manager, SingleOptions options);

  void leadershipChanged() override { wake(); }
  [[nodiscard]] bool alive() const override { return !workers_.stuck(); }
  [[nodiscard]] bool ready() const override { return usable_ && sidecar_.deliverer().filesWritten(); }
  Task<> stop(Duration limit) override;

  /// Queues a reconcile.
  void wake();
  /// `listener` sees each plan.
  void listen(reconcile::PlanListener listener) { listeners_.push_back(std::move(listener)); }
  /// Takes in what the probes last saw.
  void setServers(std::vector<secrets::ServerView> servers);
  /// Records an Event about the TLS Secret.
  void record(runtime::Event event);

  [[nodiscard]] const reconcile::CertificateState& state() const { return state_; }
  [[nodiscard]] Sidecar& sidecar() { return sidecar_; }
  /// Says what must happen before anything is planned or written. Empty if nothing must.
  [[nodiscard]] std::string awaited() const;
  [[nodiscard]] bool serverIsUntrusted() const { return objects_.serverIsUntrusted(); }
  /// A reconcile is queued or running, so the status may be out of date.
  [[nodiscard]] bool busy() const { return reconciling_ || queue_.depth() > 0; }

private:
  Task<runtime::Outcome> reconcile();
  void noteMissingTargets();
  void review(const secrets::Observation& observation, const rotation::Plan& plan);
  void refreshMounts(const rotation::Plan& plan);

  runtime::Manager& manager_;
  NamedObjects objects_;
  reconcile::CertificateState state_;
  std::string key_;
  Sidecar sidecar_;
  std::optional<MountRefresher> mounts_;
  MountRefresher::Handle lastRefresh_;
  std::vector<reconcile::PlanListener> listeners_;
  std::optional<std::vector<secrets::ServerView>> servers_;
  std::vector<std::string> missingTargets_;
  bool awaitTargets_;
  bool usable_ = false;
  bool reconciling_ = false;

  runtime::WorkQueue queue_;
  runtime::Workers workers_;
  runtime::Ticker resync_;
  metrics::Registration metrics_;
};

} // namespace certkeeper::controllers
