#pragma once

#include "issuer/issuer.hpp"
#include "reconcile/issuance.hpp"
#include "reconcile/object_store.hpp"
#include "reconcile/target_locks.hpp"
#include "reconcile/write_backoff.hpp"
#include "rotation/plan.hpp"
#include "runtime/event_recorder.hpp"

namespace certkeeper::reconcile {

/// Under leader election, `NoLeader` means that another replica's Lease has run out and nobody has taken it.
enum class Role { Leader, Standby, NoLeader };

/// Sees each plan before its step is taken.
using PlanListener = std::function<void(const secrets::Observation&, const rotation::Plan&)>;

/// All that one reconcile gets from its controller. Whatever differs between `run` and the operator is here.
struct Context {
  async::Loop& loop;
  kube::Client& client;
  ObjectStore& store;
  std::function<Role()> role;
  issuer::Issuer* issuer = &issuer::local();

  rotation::Intent intent;
  /// The parts of a snapshot that are in no Secret and no target.
  secrets::Surroundings surroundings;
  Declaration declaration;
  /// Another certificate owns the TLS Secret, so it is treated as absent.
  bool ignoresTlsSecret = false;

  RetryPolicy retry;
  /// These are merged into the metadata of every write to a Secret, and of a create.
  Json metadata;
  Json createMetadata;
  /// A POST costs the API server a third less than an apply, but a role cannot limit it by name.
  bool createsByPost = false;
  /// Whether to wait for a slow key now. If not, the reconcile ends, and the controller must start another later.
  std::function<bool()> mayAwaitKey = [] { return true; };

  /// It may be null if no target asks for several certificates.
  TargetLocks* targetLocks = nullptr;

  /// It is null if the controller shares none between its reconciles.
  secrets::ParseCache* parseCache = nullptr;

  PlanListener onPlan;
  /// The controller says what the Event regards, and may drop those of a first issue.
  std::function<void(runtime::Event event, bool firstIssue)> onEvent;
};

} // namespace certkeeper::reconcile
