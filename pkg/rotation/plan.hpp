#pragma once

#include "rotation/findings.hpp"
#include "rotation/policy.hpp"
#include "rotation/steps.hpp"

namespace certkeeper::rotation {

/// What the caller wants to happen to a certificate.
struct Intent {
  enum class Goal {
    Maintain,
    /// Write nothing until every target can be read and calls our server.
    AwaitTargets,
    /// Take our CAs out of the targets, since the certificate is being deleted.
    Withdraw,
  };

  Goal goal = Goal::Maintain;
  /// A withdrawal leaves these roots, which other certificates need.
  std::set<Fingerprint> spared;
  /// A withdrawal is not over while a writable target in another namespace holds one of our CAs.
  bool awaitsOtherNamespaces = true;
};

struct Plan {
  std::optional<Step> step;
  /// If the step writes a target, these writes to other targets may follow it without a new plan.
  std::vector<WriteTarget> moreTargets;
  Reads reads;
  std::optional<Deadline> next;
  /// A write is wanted that cannot be made now. For a withdrawal, this means that it is not over.
  bool blocked = false;

  /// A leaf is stored that a server can use.
  bool usable = false;
  /// The leaf is usable, and every existing target trusts it.
  bool sound = false;
  /// The leaf is not from the newest signer yet.
  bool switchPending = false;
  /// A target holds up the switch, or a server holds up a retirement.
  bool held = false;
  /// A retirement is due, and waits for the first result of the probes.
  bool awaitsProbes = false;
  /// News from another certificate that shares the CA may change this plan.
  bool awaitsMembers = false;
  /// The targets have not trusted the user's own leaf for the propagation delay yet.
  bool leafPropagating = false;

  /// The roots that we want trusted, with the signer's first.
  Bundle bundle;
  /// When each CA that no longer signs leaves the bundle.
  std::map<Fingerprint, WallTime> retirements;
  std::optional<Lifetime> ca;
  std::optional<Lifetime> leaf;
  /// One for each of `Observed::targets`.
  std::vector<TargetVerdict> targets;
  std::vector<Notice> notices;
  /// What to tell the other `Observed::members`. Empty if there are none, or if we hold no bundle of their CA.
  std::optional<Member> member;
  /// Pass this to the next plan.
  ProcessMemory memory;
};

/// Decides the next step for one certificate. docs/rotation.md gives the rules.
[[nodiscard]] Plan plan(const Policy& policy, const Observed& observed, WallTime now, const Intent& intent = {});

} // namespace certkeeper::rotation
