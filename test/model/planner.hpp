#pragma once

#include "rotation/plan.hpp"
#include "scenario.hpp"

#include <unordered_map>

namespace certkeeper::model {

/// A `rotation::Plan`, in the model's terms.
struct Decision {
  Write write;
  rotation::Reads reads;
  Report report = unreported;
  std::uint32_t rememberedHistory = 0;
  CaSet rememberedBundle = 0;
  bool rememberedExternalSigner = false;
  /// Sound, with no switch pending.
  bool settled = false;
  WallTime next = WallTime::max();
};

[[nodiscard]] WallTime timeAt(int tick);

/// Translates to and from the shipped `rotation::plan`, and remembers its answers. It holds no rule of its own.
class Planner {
public:
  explicit Planner(const Scenario& scenario);

  /// `other` is what the other certificate of the process has reported.
  [[nodiscard]] const Decision& decide(const View& view, Report other, const Cluster& cluster);
  /// Gives the new CA of a planned Secret its number.
  [[nodiscard]] CaId makeCa(Secret& secret, Cluster& cluster);
  /// The roots that `reconcile::ArrivalClock` times.
  [[nodiscard]] CaSet rootsYetToSign(const View& view) const;

private:
  using HistoryKey = std::pair<decltype(rotation::CaHistory::records), decltype(rotation::CaHistory::requests)>;

  std::uint32_t number(const rotation::CaHistory& history);
  Report number(const std::optional<rotation::Member>& member);
  [[nodiscard]] rotation::Signer signer(CaId ca, const Cluster& cluster) const;
  void observeSecret(const View& view, Object object, rotation::SecretFacts& facts) const;
  void observeCa(const View& view, const Cluster& cluster, rotation::CaFacts& facts) const;
  void observeTargets(const View& view, const Cluster& cluster, rotation::Observed& seen) const;
  void observeMember(const View& view, Report other, rotation::Observed& seen) const;
  [[nodiscard]] rotation::Observed observe(const View& view, const Cluster& cluster) const;
  Write translate(const rotation::WriteCa& write, const View& view, Tick now);
  Write translate(const rotation::WriteTls& write, const View& view, Tick now);
  static Write translate(const rotation::WriteTarget& write, const View& view, Tick now);

  const Scenario& scenario_;
  std::array<rotation::Policy, 2> policies_;
  std::vector<rotation::CaHistory> histories_;
  /// For each history, the roots that have not been switched away from.
  std::vector<CaSet> currentRoots_;
  std::map<HistoryKey, std::uint32_t> historyNumbers_;
  std::vector<rotation::Member> reports_;
  std::unordered_map<std::uint64_t, Decision> decisions_;
};

// controls.cpp
/// Falsifies the planner's inputs so that one of its rules has no effect.
void disable(Disabled rule, Certificate certificate, rotation::Policy& policy, rotation::Observed& seen);

} // namespace certkeeper::model
