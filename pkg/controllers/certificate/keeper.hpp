#pragma once

#include "controllers/certificate/host.hpp"
#include "controllers/certificate/standing.hpp"
#include "controllers/certificate/write_gate.hpp"
#include "runtime/workers.hpp"

namespace certkeeper::runtime {
class Manager;
}

namespace certkeeper::controllers {

/// Keeps one certificate: what a process knows of it between passes.
class Keeper {
public:
  Keeper(rotation::Settings settings, rotation::Spec spec)
      : settings_(rotation::encodeSettings(std::move(settings), spec)), spec_(std::move(spec)) {}

  /// Observes, plans and writes until nothing is left to do now. Only one pass may run at a time.
  Task<runtime::Outcome> reconcile(runtime::Manager& manager, Host& host);

  /// Between passes only.
  void respecify(rotation::Settings settings, rotation::Spec spec);

  [[nodiscard]] const rotation::Spec& spec() const { return spec_; }
  /// Empty until a pass has ended.
  [[nodiscard]] const std::optional<Standing>& standing() const { return standing_; }
  /// The roots that it has put in its targets.
  [[nodiscard]] const rotation::Ledger& ledger() const { return memory_.ledger; }
  void scrape(metrics::Scrape& scrape) const;

private:
  friend class Pass;

  /// As they are stored.
  std::string settings_;
  rotation::Spec spec_;
  rotation::Memory memory_;
  /// Null at first. Where the cached TLS Secret has the same text, it points into that.
  std::shared_ptr<const std::string> rememberedBundle_;
  /// By the object's text.
  std::map<std::string, WriteGate> gates_;
  /// Since when a standby has waited for a write that it would make itself.
  std::optional<MonotonicTime> leftToLeaderAt_;
  /// Who we are to the API server, once a message has needed that.
  std::string account_;
  std::optional<Standing> standing_;
  std::vector<RenewalCount> renewals_;
  /// When the notices that still hold were last told of.
  MonotonicTime remindedAt_;
};

} // namespace certkeeper::controllers
