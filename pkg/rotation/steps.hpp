#pragma once

#include "rotation/observed.hpp"

#include <variant>

namespace certkeeper::rotation {

/// The roots of a trust bundle, in the order in which they are written.
using Bundle = std::vector<Fingerprint>;

struct WriteTarget {
  Reason reason = Reason::TrustMissing;
  /// An index into `Observed::targets`.
  std::size_t index = 0;
  /// One for each of the target's fields.
  std::vector<Bundle> bundles;
  /// Calls are failing now, since the target does not trust the stored leaf.
  bool restoresLeaf = false;
  /// The retired roots that this takes out, for `ProcessMemory::removals`.
  std::set<Fingerprint> removes;
  /// How many valid unknown CAs this takes out, since there are too many.
  std::size_t crowdedOut = 0;
};

struct WriteCa {
  enum class SignerFrom { Stored, New, TlsSecret };
  enum class PreviousFrom { None, Stored, StoredSigner };

  /// A new CA has no fingerprint yet. This stands for it in `history` and `bundle`, until `bind` replaces it.
  static constexpr std::string_view newCa = "new";

  Reason reason = Reason::RecordsChanged;
  SignerFrom signer = SignerFrom::Stored;
  PreviousFrom previous = PreviousFrom::None;
  CaHistory history;
  Bundle bundle;
  /// The CA is another certificate's, and we change nothing but its history.
  bool onlyHistory = false;

  void bind(const Fingerprint& made);
  [[nodiscard]] bool changesSigner() const { return signer != SignerFrom::Stored || reason == Reason::Adopted; }
};

struct NewLeaf {
  Signer signer;
  WallTime notAfter{};
  /// It also gets the names of the leaf that it replaces, which an older replica may still want.
  bool keepsNames = false;
};

struct WriteTls {
  Reason reason = Reason::RecordsChanged;
  /// Empty if the stored leaf stays.
  std::optional<NewLeaf> leaf;
  CaHistory history;
  Bundle bundle;
  bool externalSigner = false;
  std::vector<std::string> heldBy;
  bool removesStrayCaKey = false;
  bool storesSettings = false;
};

/// One write, guarded by the `resourceVersion` from which it was planned.
using Step = std::variant<WriteTarget, WriteCa, WriteTls>;

/// The objects that must come from live reads before a step is taken (rule 5). Read them in this order: the CA Secret
/// is written first, so it must not look older than the rest.
struct Reads {
  bool targets = false;
  bool tls = false;
  bool ca = false;

  [[nodiscard]] bool cover(const Reads& needed) const {
    return (targets || !needed.targets) && (tls || !needed.tls) && (ca || !needed.ca);
  }
};

} // namespace certkeeper::rotation
