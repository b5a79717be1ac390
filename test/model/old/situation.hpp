#pragma once

#include "rotation/plan.hpp"

/// The planner's own parts. `assess` works out where things stand; then each phase adds its findings to the plan.
namespace certkeeper::rotation::old {

/// What we do about the CA Secret.
enum class CaRole {
  /// Make and renew it.
  Keep,
  /// Take another tool's CA as ours.
  Adopt,
  /// Sign with it, and never write it.
  Borrow,
  /// Nothing: the leaf is the user's or a newer replica's, or a Secret cannot be read.
  Ignore,
};

/// A tool that replaces its Secret by deleting it gets this long before we fill the gap.
inline constexpr Duration usersLeafGrace = 5s;

/// Another certificate's CA has lost its keeper once half of that keeper's renewal window has passed.
[[nodiscard]] inline WallTime abandonedAt(const Signer& signer, Duration window) {
  return signer.notAfter - window / 2;
}

/// The first moment at which a new certificate would outlast one that ends at `notAfter`.
[[nodiscard]] inline WallTime firstLongerLived(WallTime notAfter, Duration validity) {
  return notAfter - std::chrono::floor<std::chrono::seconds>(validity) + 1s;
}

struct Situation {
  const Policy& spec;
  const Observed& seen;
  WallTime now;

  CaRole role = CaRole::Keep;
  /// The TLS Secret is ours to write.
  bool managesLeaf = false;
  /// Until then, both Secrets are left to a newer replica with another layout.
  std::optional<WallTime> yieldsUntil;
  /// The newest CA, if it can sign now.
  std::optional<Signer> signer;
  /// The CA that signs until the switch, if that is another.
  std::optional<Signer> previous;
  /// The stored leaf, if a server can use it.
  std::optional<Leaf> leaf;
  /// Both copies merged, and brought up to now.
  CaHistory history;
  Bundle bundle;
  /// The servers that keep a CA past its early retirement.
  std::vector<std::string> heldBy;

  [[nodiscard]] bool valid(WallTime notBefore, WallTime notAfter) const { return notBefore <= now && now < notAfter; }
  [[nodiscard]] bool bothReadable() const {
    return seen.ca.owner != Owner::Unknown && seen.tls.owner != Owner::Unknown;
  }
  [[nodiscard]] std::string caName() const { return fmt::format("secret {}/{}", spec.ns, spec.caSecret); }
  [[nodiscard]] std::string tlsName() const { return fmt::format("secret {}/{}", spec.ns, spec.tlsSecret); }
  [[nodiscard]] WallTime caDue(WallTime notAfter) const;
  [[nodiscard]] WallTime leafDue(const Leaf& stored) const;
  /// The end of a certificate that is issued now.
  [[nodiscard]] WallTime endAfter(Duration validity) const {
    return std::chrono::floor<std::chrono::seconds>(now) + std::chrono::floor<std::chrono::seconds>(validity);
  }
  [[nodiscard]] std::vector<Request> pending(Request::Kind kind) const;
  /// Nothing but `root` was ever trusted, as far as we can see: no server can depend on anything else.
  [[nodiscard]] bool nothingTrustedBut(const Fingerprint& root) const;
  /// It has a say, and we cannot tell what it trusts.
  [[nodiscard]] bool someTargetIsUnseen() const;
};

[[nodiscard]] Situation assess(const Policy& spec, const Observed& observed, WallTime now);

// Rule 2: retirement.cpp

/// Marks the CAs whose time has come, forgets those that have expired, and fills in `bundle` and `heldBy`.
void retire(Situation& situation);
/// Records that a leaf from `root` is the stored one, and that every other CA signs no more.
void recordSwitch(CaHistory& history, const Fingerprint& root, WallTime now);
/// Whether an early retirement takes this unknown CA with it.
[[nodiscard]] bool swept(const Situation& situation, const TrustedCa& unknown);
/// Whether a retired CA stays in this target, since somebody keeps putting it back and nothing says that it is unsafe.
[[nodiscard]] bool tolerated(const Situation& situation, const Target& target, const Fingerprint& root);
void planRetirements(const Situation& situation, Plan& plan);

// Rules 1 and 3: trust.cpp

/// How the targets stand toward one root.
struct Trust {
  /// The shortest time for which any has held it. Empty if none has a say.
  std::optional<Duration> heldFor;
  /// Those that lack it, or cannot be read.
  std::vector<std::string> holdouts;
};
[[nodiscard]] Trust trustIn(const Situation& situation, const Fingerprint& root);
/// Returns a write that can wait for all others, if there is one.
[[nodiscard]] std::optional<WriteTarget> planTrust(const Situation& situation, Plan& plan);

void planCa(const Situation& situation, Plan& plan);
void planLeaf(const Situation& situation, Plan& plan);
void planUsersLeaf(const Situation& situation, Plan& plan);
/// Bring the rest of each Secret up to date.
void planTlsRecords(const Situation& situation, Plan& plan);
void planCaRecords(const Situation& situation, Plan& plan);

[[nodiscard]] bool signerIsExternal(const Situation& situation);
[[nodiscard]] std::optional<Reason> whyRecordsDiffer(const Situation& situation, const SecretFacts& secret,
                                                     const CaHistory& history);

/// The first step that is proposed for a writable object is the plan's.
void propose(Plan& plan, bool writable, Step step);
void expect(const Situation& situation, Plan& plan, WallTime at, Deadline::Event event);

Plan plan(const Policy& spec, const Observed& observed, WallTime now);
std::optional<WriteTarget> planWithdrawal(const Policy& spec, const Observed& observed, WallTime now,
                                          const std::set<Fingerprint>& spared);

} // namespace certkeeper::rotation::old
