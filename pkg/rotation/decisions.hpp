#pragma once

#include "rotation/ca_state.hpp"

namespace certkeeper::rotation {

// The three decisions that `plan` combines. Each is a pure function of the state, and proposes at most one write.

template <class Write>
struct Decision : Findings {
  std::optional<Write> write;
};

struct CaDecision : Decision<WriteCa> {
  std::optional<Lifetime> lifetime;
};

struct TrustDecision : Decision<WriteTarget> {
  TargetVerdict verdict;
};

struct LeafDecision : Decision<WriteTls> {
  std::optional<Lifetime> lifetime;
  /// The targets have not trusted the user's own leaf for the propagation delay yet.
  bool propagating = false;
};

/// Decides whether the CA Secret needs a new CA, or an update of its bundle and history.
[[nodiscard]] CaDecision planCa(const CaState& state);
/// Decides what the target at this index of `Observed::targets` should trust.
[[nodiscard]] TrustDecision planTrust(const CaState& state, std::size_t index);
/// Decides whether the TLS Secret needs a new leaf, or an update of its bundle and history.
[[nodiscard]] LeafDecision planLeaf(const CaState& state);

/// Why the usable leaf should give way to one from the same CA that ends at `newEnd`, if it should.
[[nodiscard]] std::optional<Reason> whyRenewLeaf(const CaState& state, WallTime newEnd);

/// Returns the write that takes our CAs out of one target, except those in `spared`, if it holds any.
[[nodiscard]] std::optional<WriteTarget> planWithdrawal(const CaState& state, std::size_t index,
                                                        const std::set<Fingerprint>& spared);

/// These report on what is not ours to write, in place of `planCa` and `planLeaf`.
[[nodiscard]] CaDecision reviewBorrowedCa(const CaState& state);
[[nodiscard]] LeafDecision reviewOthersLeaf(const CaState& state);

/// A renewal is of use only from the moment at which a new certificate would outlast one that ends at `notAfter`.
[[nodiscard]] inline WallTime firstLongerLived(WallTime notAfter, Duration validity) {
  return notAfter - std::chrono::floor<std::chrono::seconds>(validity) + 1s;
}

} // namespace certkeeper::rotation
