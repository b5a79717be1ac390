#pragma once

#include "rotation/observed.hpp"
#include "world.hpp"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

namespace certkeeper::model {

/// A rule is switched off by what the planner is given, or by how its steps are carried out.
enum class Disabled {
  Nothing,
  TrustFirst,
  RetireLast,
  LeaveUnknownCas,
  LastChance,
  FreshReads,
  OwnBundle,
  BoundedWait,
  Bound,
  Reports,
  RootsInUse,
  Commit,
  PreviousKey,
  OwnersRoots,
  Notice,
};

/// The ways in which the promise can be broken.
enum class Breach { None, FailedCall, ExpiredLeaf, LateSwitch, ExtraWrite, Other };

/// Who keeps the member.
enum class Sharing {
  None,
  /// Each process keeps both certificates, which report to each other.
  Operator,
  /// Each has processes of its own, which see only the CA Secret.
  Run,
};

struct Scenario {
  std::string name;
  Budget budget;
  /// Until this tick the replicas work undisturbed. At 0 the search starts from an empty cluster.
  Tick from = 0;
  Tick ticks = 6;
  std::uint8_t replicas = 2;
  /// The propagation delay, and how late an API server or a Pod may be. All lifetimes are multiples of it.
  Tick delay = 1;
  /// With a member, the second is the member's.
  std::uint8_t targets = 1;
  /// The gate of the first target.
  rotation::Gate gate = rotation::Gate::Required;
  /// If not 0, servers reload within this time. Otherwise they may never.
  Tick retireAfter = 0;
  bool usersCa = false;
  /// The owner is its own CA, in one Secret.
  bool selfSigned = false;
  /// The only fault is a request for a rotation, or a swap of the user's CA.
  bool requestsOnly = false;

  Sharing sharing = Sharing::None;
  /// The member is in another namespace.
  bool foreign = false;
  /// The member is created at any moment of the search.
  bool joins = false;
  /// If not 0, these replace the owner's settings.
  Tick memberDelay = 0;
  Tick memberValidity = 0;
  /// Any number of faults may hit the holders in other namespaces.
  bool hostile = false;
  /// If not 0, a rotation may write the member's Secret this often.
  std::uint8_t mostWrites = 0;

  Disabled disabled = Disabled::Nothing;
  /// A control, or an example of a limit, must end in this.
  Breach expected = Breach::None;

  [[nodiscard]] bool shared() const { return sharing != Sharing::None; }
  /// Whether the owner may switch without a report from the member.
  [[nodiscard]] bool hasUnseenMember() const { return sharing == Sharing::Run || joins; }
  [[nodiscard]] bool isSelfSigned(Certificate one) const { return selfSigned && one == Owner; }
  [[nodiscard]] int renewBefore(Certificate one) const { return isSelfSigned(one) ? caRenewBefore() : 2 * delay; }
  [[nodiscard]] int caRenewBefore() const { return 4 * delay; }
  [[nodiscard]] int caValidity() const { return (usersCa ? 64 : 8) * delay; }
  [[nodiscard]] int tlsValidity(Certificate one) const {
    if (isSelfSigned(one)) {
      return caValidity();
    }
    return one == Member && memberValidity > 0 ? memberValidity : 4 * delay;
  }
  [[nodiscard]] Tick delayOf(Certificate one) const { return one == Member && memberDelay > 0 ? memberDelay : delay; }
  [[nodiscard]] Tick longestDelay() const { return std::max(delay, memberDelay); }
  /// How long a holder in another namespace is waited for.
  [[nodiscard]] int bound() const { return 2 * delay; }

  [[nodiscard]] ObjectSet allHolders() const {
    return static_cast<ObjectSet>(((1U << targets) - 1) | only(TlsSecret) | (shared() ? only(MemberSecret) : 0U));
  }
  [[nodiscard]] Certificate keeperOf(Object holder) const {
    return holder == MemberSecret || (holder == SecondTarget && shared()) ? Member : Owner;
  }
  [[nodiscard]] ObjectSet holdersOf(Certificate one) const {
    const ObjectSet members = shared() ? only(SecondTarget) | only(MemberSecret) : 0;
    return allHolders() & (one == Member ? members : ~members);
  }
  [[nodiscard]] ObjectSet readBy(Certificate one) const {
    return holdersOf(one) | (isSelfSigned(one) ? 0 : only(CaSecret));
  }
  [[nodiscard]] ObjectSet foreignHolders() const {
    return (foreign ? holdersOf(Member) : 0) | (gate == rotation::Gate::Required ? 0 : only(FirstTarget));
  }
};

/// Reads words such as `faults=1`. Empty if one is unknown or out of range.
[[nodiscard]] std::optional<Scenario> parseScenario(const std::vector<std::string>& words);

} // namespace certkeeper::model
