#pragma once

#include "base/result.hpp"
#include "rotation/findings.hpp"
#include "rotation/policy.hpp"
#include "rotation/steps.hpp"

namespace certkeeper::rotation {

/// What we do about the CA Secret.
enum class CaRole {
  /// We make the CA and renew it.
  Own,
  /// We take over another tool's CA.
  Adopt,
  /// We sign with it, and never write it.
  Borrow,
  /// We do not sign: the leaf is the user's or a newer replica's, or a Secret cannot be read.
  Ignore,
};

/// Where a CA rotation stands. It is derived from the objects and never stored. ca_phase.cpp has the transitions.
enum class CaPhase {
  /// No CA can sign.
  Missing,
  /// The newest CA waits for the targets to trust it. The previous CA signs meanwhile.
  Publishing,
  /// The newest CA may sign, and no usable leaf is from it yet.
  Ready,
  /// The leaf is from the newest CA. Older CAs stay in the bundle until they retire.
  Steady,
};

/// How the holders that can delay a switch stand toward one root.
struct Trust {
  /// The shortest time for which any of our required holders has held it. Empty if none holds it.
  std::optional<Duration> heldFor;
  /// The required holders, ours or other members', that lack it or cannot be read.
  std::vector<std::string> holdouts;
  /// When the bounded holders and the other members are ready. It is `WallTime::max()` if that is not known yet.
  WallTime othersReadyAt{};
  /// The bounded holders that cannot be given it, and will be skipped.
  std::vector<std::string> late;
};

/// A bounded holder is skipped this many propagation delays after our first attempt to write it.
inline constexpr int boundedDelays = 2;

/// A tool that replaces its Secret by deleting it gets this long before we fill the gap.
inline constexpr Duration usersLeafGrace = 5s;

/// The facts, interpreted: which CA signs, which roots are trusted, and where the rotation stands. It hides in which
/// Secret each fact was stored.
struct CaState {
  const Policy& policy;
  const Observed& seen;
  WallTime now;

  CaRole role = CaRole::Own;
  CaPhase phase = CaPhase::Missing;
  /// When `Publishing` ends, and which holders it waits for.
  Deadline switchAt;
  Trust trust;
  /// The TLS Secret is ours to write.
  bool managesLeaf = false;
  /// Until then, we leave both Secrets to a newer replica with another layout.
  std::optional<WallTime> yieldsUntil;
  /// The newest CA, if it can sign now.
  std::optional<Signer> signer;
  /// The CA that signs until the switch, if that is another.
  std::optional<Signer> previous;
  /// The stored leaf, if a server can use it.
  std::optional<Leaf> leaf;
  /// The copies in both Secrets, merged and brought up to date.
  CaHistory history;
  Bundle bundle;
  /// The servers that keep a CA past its early retirement.
  std::vector<std::string> heldBy;

  [[nodiscard]] bool valid(WallTime notBefore, WallTime notAfter) const { return notBefore <= now && now < notAfter; }
  [[nodiscard]] std::string caName() const { return "secret " + policy.caKey(); }
  [[nodiscard]] std::string tlsName() const { return fmt::format("secret {}/{}", policy.ns, policy.tlsSecret); }
  [[nodiscard]] WallTime caDue(WallTime notAfter) const;
  [[nodiscard]] WallTime leafDue(const Leaf& stored) const;
  /// When a certificate that is issued now expires.
  [[nodiscard]] WallTime endAfter(Duration validity) const {
    return std::chrono::floor<std::chrono::seconds>(now) + std::chrono::floor<std::chrono::seconds>(validity);
  }
  [[nodiscard]] std::vector<Request> pending(Request::Kind kind) const;
  /// True if no root but this one was ever trusted, as far as we can see, so that no server can depend on another.
  [[nodiscard]] bool nothingTrustedBut(const Fingerprint& root) const;
  /// How our targets stand toward this root.
  [[nodiscard]] Trust trustIn(const Fingerprint& root) const;
  [[nodiscard]] Arrival arrivalOf(const Fingerprint& root) const;
  /// Whether we sign with a CA that another certificate owns, or are about to take that CA over.
  [[nodiscard]] bool followsOwner() const { return role != CaRole::Ignore && seen.ca.owner == Owner::OtherCertificate; }
  [[nodiscard]] bool signerIsExternal() const;
  /// Why one of our Secrets must be rewritten to hold our bundle and the history `wanted`, if it must.
  [[nodiscard]] std::optional<Reason> whyOutdated(const SecretFacts& secret, const CaHistory& wanted) const;
};

[[nodiscard]] CaState classify(const Policy& policy, const Observed& observed, WallTime now);

/// Whether the API server reads `root` from every one of the target's fields.
[[nodiscard]] bool trusts(const Target& target, const Fingerprint& root);

/// Whether nothing can be added to this target's bundle now.
[[nodiscard]] inline bool isStuck(const Target& target) { return !target.writable || target.fields.empty(); }

/// We take over another certificate's CA once its owner has let half of its renewal window pass.
[[nodiscard]] inline WallTime abandonedAt(const Signer& signer, Duration ownersRenewBefore) {
  return signer.notAfter - ownersRenewBefore / 2;
}

} // namespace certkeeper::rotation
