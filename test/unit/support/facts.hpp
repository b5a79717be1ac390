#pragma once

#include "api/settings.hpp"
#include "rotation/plan.hpp"
#include "support/catch.hpp"

#include <algorithm>

/// Plain facts for the planner, with the default lifetimes: a CA of 365 days, a leaf of 150, a delay of 2 minutes.
namespace certkeeper::rotation::fixtures {

using namespace api;
using namespace secrets;

inline constexpr WallTime start = std::chrono::sys_days(std::chrono::year(2030) / 1 / 1);
inline constexpr Duration day = 24h;

inline Signer signerNamed(const std::string& id, WallTime madeAt = start) {
  return {id, {id, madeAt + 365 * day}, madeAt - 1h, madeAt + 365 * day};
}

inline TrustedCa trusted(const std::string& id, Duration heldFor = 1h, WallTime madeAt = start,
                         TrustedCa::Maker maker = TrustedCa::Maker::Us) {
  return {id, madeAt - 1h, madeAt + 365 * day, maker, heldFor};
}

/// Ten days after a first start with the CA "old", and one target. Nothing is due.
struct Facts {
  Facts() {
    seen.ca.owner = seen.tls.owner = Owner::Us;
    seen.ca.signer = signerNamed("old");
    seen.ca.holdsKey = true;
    seen.targets.push_back({.name = "crd/widgets", .fields = {{}}});
    enter("old", start).activeSince = start;
    record("old").swept = true;
    setLeaf("old", start);
  }

  CaRecord& record(const std::string& root) { return history.records.at(root); }
  std::vector<TrustedCa>& inTarget() { return seen.targets.front().fields.front().cas; }

  /// Puts a root in both Secrets and the target.
  CaRecord& enter(const std::string& root, WallTime at) {
    seen.available.insert(root);
    seen.ca.bundle.insert(root);
    seen.tls.bundle.insert(root);
    inTarget().push_back(trusted(root, now - at, at));
    return history.records[root] = {.addedAt = at, .notAfter = at + 365 * day, .longestLeaf = 150 * day};
  }

  /// The target and the TLS Secret have held this root for `time`.
  void holdFor(const std::string& root, Duration time) {
    std::ranges::find(inTarget(), root, &TrustedCa::id)->heldFor = time;
    seen.arrivals[root] = {time, time};
  }

  void setLeaf(const std::string& root, WallTime at) {
    seen.tls.leaf = Leaf{"leaf", root, {root, record(root).notAfter}, at - 1h, at + 150 * day};
  }

  /// The CA "next" was made `ago`, and has been in the target since.
  void beginRotation(Duration ago) {
    seen.ca.previous = std::exchange(seen.ca.signer, signerNamed("next", now - ago));
    seen.ca.holdsPreviousKey = true;
    enter("next", now - ago);
  }

  /// The leaf has been from "next" for `ago`.
  void finishRotation(Duration ago) {
    seen.ca.signer = signerNamed("next", now - ago - 2min);
    enter("next", now - ago - 2min).activeSince = record("old").switchedAt = now - ago;
    setLeaf("next", now - ago);
  }

  /// With `history` in each Secret that is ours.
  [[nodiscard]] Observed observed() const {
    auto all = seen;
    all.ca.history = seen.ca.owner == Owner::Us ? history : seen.ca.history;
    all.tls.history = seen.tls.owner == Owner::Us ? history : CaHistory();
    return all;
  }
  [[nodiscard]] Plan planned() const { return plan(spec, observed(), now, intent); }

  template <class Write>
  [[nodiscard]] Write step() const {
    const auto next = planned().step;
    REQUIRE((next && std::holds_alternative<Write>(*next)));
    return std::get<Write>(*next);
  }

  /// Such as `leaf Due from old`, `ca Requested`, `target Retired next`, or `nothing`.
  [[nodiscard]] std::string next() const {
    const auto proposed = planned().step;
    if (!proposed) {
      return "nothing";
    }
    if (const auto* write = std::get_if<WriteTarget>(&*proposed)) {
      auto text = fmt::format("target {}", name(write->reason));
      for (const auto& root : write->bundles.front()) {
        text += ' ' + root;
      }
      return text;
    }
    if (const auto* write = std::get_if<WriteCa>(&*proposed)) {
      return fmt::format("ca {}", name(write->reason));
    }
    const auto& write = std::get<WriteTls>(*proposed);
    return write.leaf ? fmt::format("leaf {} from {}", name(write.reason), write.leaf->signer.id)
                      : fmt::format("tls {}", name(write.reason));
  }

  WallTime now = start + 10 * day;
  Spec spec = *resolve({.service = "hook"}, "shop");
  CaHistory history;
  Observed seen;
  Intent intent;
};

/// The message of the notice with this code, or `none`.
inline std::string notice(const Plan& plan, std::string_view code) {
  const auto found = std::ranges::find(plan.notices, code, &Notice::code);
  return found == plan.notices.end() ? "none" : found->message;
}

} // namespace certkeeper::rotation::fixtures
