#pragma once

#include "rotation/observed.hpp"
#include "rotation/policy.hpp"

#include <variant>

namespace certkeeper::rotation {

using Bundle = std::vector<Fingerprint>;

struct WriteTarget {
  Reason reason = Reason::TrustMissing;
  /// Into `Observed::targets`.
  std::size_t index = 0;
  /// One for each slot.
  std::vector<Bundle> bundles;
  /// Calls are failing: it does not trust the stored leaf.
  bool restoresLeaf = false;
  /// The retired roots that it takes out, for `Memory::removals`.
  std::set<Fingerprint> removes;
  /// How many valid unknown CAs it takes out, since there are too many.
  std::size_t crowdedOut = 0;
};

struct WriteCa {
  enum class SignerFrom { Stored, New, TlsSecret };
  enum class PreviousFrom { None, Stored, StoredSigner };

  /// Stands for a new CA in `ledger` and `bundle`, until `bind`.
  static constexpr std::string_view newCa = "new";

  Reason reason = Reason::RecordsChanged;
  SignerFrom signer = SignerFrom::Stored;
  PreviousFrom previous = PreviousFrom::None;
  CaHistory history;
  Bundle bundle;

  void bind(const Fingerprint& made);
};

struct NewLeaf {
  Signer signer;
  WallTime notAfter{};
  /// It also gets the names of the leaf that it replaces.
  bool keepsNames = false;
};

struct WriteTls {
  Reason reason = Reason::RecordsChanged;
  std::optional<NewLeaf> leaf;
  CaHistory history;
  Bundle bundle;
  bool externalSigner = false;
  std::vector<std::string> heldBy;
  bool removesStrayCaKey = false;
};

/// One guarded write.
using Step = std::variant<WriteTarget, WriteCa, WriteTls>;

/// Rule 5: what a step must have been planned from live reads of. Read them in this order: the CA Secret is written
/// first, so it must not look older than the rest.
struct Reads {
  bool targets = false;
  bool tls = false;
  bool ca = false;

  [[nodiscard]] bool cover(const Reads& needed) const {
    return (targets || !needed.targets) && (tls || !needed.tls) && (ca || !needed.ca);
  }
};

/// Something that happens by the passing of time alone.
struct Deadline {
  enum class Event { RenewCa, RenewLeaf, Switch, ForcedSwitch, Retire, Expire, Review };

  WallTime at{};
  Event event = Event::Review;
};

/// Something that the user should know. Its text stays the same for as long as it holds.
struct Notice {
  enum class Severity {
    Info,
    Warning,
    /// The certificate is not as it should be, but that may pass.
    Problem,
    /// The same, until a person acts.
    Lasting,
  };
  enum class Phase { Ca, Trust, Leaf };

  Severity severity = Severity::Info;
  Phase phase = Phase::Ca;
  /// In CamelCase, as the reason of an Event.
  std::string code;
  std::string message;

  auto operator<=>(const Notice&) const = default;
};

struct TargetVerdict {
  bool inSync = false;
  bool trustsLeaf = false;
};

/// A CA or a leaf in use.
struct Lifetime {
  WallTime notAfter{};
  /// When it is due; for one that is not ours, when we start to warn.
  WallTime renewAt{};
  bool external = false;
};

struct Plan {
  std::optional<Step> step;
  Reads reads;
  /// The first thing that time will change.
  std::optional<Deadline> next;
  /// A write is wanted to an object that is not writable.
  bool blocked = false;

  /// A leaf is stored that a server can use.
  bool usable = false;
  /// And every existing target trusts it.
  bool sound = false;
  /// The leaf is not from the newest signer yet.
  bool switchPending = false;
  /// A target holds up the switch, or a server a retirement.
  bool held = false;
  /// A retirement is due, and waits for the first result of the probes.
  bool awaitsProbes = false;
  /// The user's leaf has not been trusted for the propagation delay yet.
  bool leafPropagating = false;

  /// Ours, with the signer first.
  Bundle bundle;
  /// When each CA that we have switched away from leaves it.
  std::map<Fingerprint, WallTime> retirements;
  std::optional<Lifetime> ca;
  std::optional<Lifetime> leaf;
  /// One for each of `Observed::targets`.
  std::vector<TargetVerdict> targets;
  std::vector<Notice> notices;
  /// For the next plan.
  ProcessMemory memory;
};

/// Decides the next step for one certificate. docs/rotation.md gives the rules.
[[nodiscard]] Plan plan(const Policy& spec, const Observed& observed, WallTime now);

/// The next step toward taking this certificate's CAs out of its targets, but for those in `spared`.
[[nodiscard]] std::optional<WriteTarget> planWithdrawal(const Policy& spec, const Observed& observed, WallTime now,
                                                        const std::set<Fingerprint>& spared);

} // namespace certkeeper::rotation
