#pragma once

#include "api/certmanager/options.hpp"
#include "runtime/informer.hpp"
#include "runtime/lease.hpp"
#include "runtime/manager.hpp"

#include <list>

namespace certkeeper::controllers {

struct SeenLease {
  runtime::LeaseRecord record;
  /// When it was last written, by the API server's clock.
  std::optional<WallTime> writtenAt;
};

[[nodiscard]] SeenLease readSeenLease(const Json& object);

/// How long from now a Lease counts as held, unless it changes again. `renewed` says that we have just seen it change.
///
/// Its times come from other clocks than ours. So at first sight, they only decide how long we watch for a renewal.
[[nodiscard]] Duration termOf(const SeenLease& lease, bool renewed, WallTime now);

/// Watches the Leases of cert-manager's controller and CA injector. While either is held, that cert-manager writes the
/// same objects as we would, so we write none.
class CertManagerLeases : public runtime::Controller {
public:
  CertManagerLeases(runtime::Manager& manager, const certmanager::Options& options);

  /// False until the Leases have been listed, and while one is held.
  [[nodiscard]] bool free() const { return listed_ && !standsDown_; }
  /// `listener` is called when `free` or `ready` changes.
  void listen(std::function<void()> listener) { listeners_.push_back(std::move(listener)); }

  void leadershipChanged() override {}
  [[nodiscard]] bool alive() const override { return true; }
  /// It is ready while it stands down too, so that it can be installed before cert-manager is removed.
  [[nodiscard]] bool ready() const override { return listed_; }
  Task<> stop(Duration limit) override;

private:
  struct Term {
    std::string holder;
    async::Timer end;
  };

  void changed(const std::string& key, const SeenLease* before, const SeenLease* after);
  void expire(const std::string& key);
  void review();

  async::Loop& loop_;
  bool listed_ = false;
  bool standsDown_ = false;
  /// The Leases that are held, by their keys.
  std::map<std::string, Term> terms_;
  std::vector<std::function<void()>> listeners_;
  std::list<runtime::Informer<SeenLease>> informers_;
  metrics::Gauge& standsDownGauge_;
};

} // namespace certkeeper::controllers
