#pragma once

#include "rotation/plan.hpp"
#include "world.hpp"

#include <unordered_map>

namespace certkeeper::model {

/// A `rotation::Plan`, in the model's terms.
struct Decision {
  Write write;
  rotation::Reads reads;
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

  [[nodiscard]] const Decision& decide(const View& view, const Cluster& cluster);
  /// Gives the new CA of a planned CA Secret its number.
  void bind(Secret& secret, CaId made);

private:
  using HistoryKey = std::pair<decltype(rotation::CaHistory::records), decltype(rotation::CaHistory::requests)>;

  std::uint32_t number(const rotation::CaHistory& history);
  [[nodiscard]] rotation::Signer signer(CaId ca, const Cluster& cluster) const;
  void observeSecret(const Secret& secret, rotation::SecretFacts& facts) const;
  void observeTargets(const View& view, const Cluster& cluster, rotation::Observed& seen) const;
  [[nodiscard]] rotation::Observed observe(const View& view, const Cluster& cluster) const;
  Write translate(const rotation::Step& step, const View& view, Tick now);

  const Scenario& scenario_;
  rotation::Policy spec_;
  std::vector<rotation::CaHistory> histories_;
  std::map<HistoryKey, std::uint32_t> historyNumbers_;
  std::unordered_map<std::uint64_t, Decision> decisions_;
};

} // namespace certkeeper::model
