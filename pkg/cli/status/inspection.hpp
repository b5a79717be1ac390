#pragma once

#include "async/loop.hpp"
#include "cli/status/lookup.hpp"
#include "reconcile/view.hpp"
#include "runtime/lease.hpp"

/// Reads a certificate's objects and runs the controller's planner on them, without writing anything.
namespace certkeeper::status {

class MemberFinder;

struct Lease {
  kube::ObjectRef ref;
  /// It is empty if the Lease does not exist.
  std::optional<runtime::LeaseRecord> record;
};

struct Inspection {
  CertificateConfig config;
  reconcile::View view;
  secrets::Observation observation;
  rotation::Plan plan;
  WallTime time;
  /// When the reads began. Lateness is measured from here, so that a slow command does not blame the controller.
  WallTime readAt;
  /// The last time that one of the Secrets or targets is known to have changed.
  WallTime changedAt;

  /// `inspect` leaves it empty.
  Sharing sharing;

  // Only `inspectFully` fills in the rest.

  /// The objects that call one of the certificate's names and are not its targets, with only those calls.
  std::vector<Caller> otherCallers;
  /// The resources in which such callers could not be looked for.
  std::vector<std::string> unlistedCallers;
  /// The Leases that its controller may hold.
  std::vector<Lease> leases;
  LeaseQuery leaseQuery;

  /// Whether a Secret that decides the state of the rotation is forbidden to us, or has a format that we do not know.
  [[nodiscard]] bool secretUnknown() const;
  /// Whether the TLS Secret is certkeeper's to write, or may be.
  [[nodiscard]] bool managesLeaf() const;
  /// Whether another certificate has made a new CA, and has not switched to it yet.
  [[nodiscard]] bool awaitsOwner() const;
  /// Names the certificate that owns the CA, if another does.
  [[nodiscard]] std::string caOwner() const;
  /// Whether we may not read this element of `Observed::targets`.
  [[nodiscard]] bool targetUnreadable(std::size_t index) const;
};

/// Reads only the certificate's own objects, which is cheap enough to repeat.
Task<Result<Inspection>> inspect(async::Loop& loop, Reader& reader, Query query);

/// The same for a certificate that has been found. It also fills in `Plan::member`.
Task<Result<Inspection>> inspectAsMember(async::Loop& loop, Reader& reader, CertificateConfig config);

/// Also inspects the certificates that share its CA.
Task<Result<Inspection>> inspectWithMembers(async::Loop& loop, Reader& reader, Query query);

/// Also looks for other callers and for the controller's Lease.
Task<Result<Inspection>> inspectFully(async::Loop& loop, Reader& reader, Query query);

/// The Lease of `run`.
[[nodiscard]] kube::ObjectRef leaseOf(const LeaseQuery& query, const secrets::Spec& spec);

/// The two halves of `inspectFully`, for a caller that fills the reader's caches before each. The second plans again
/// with the certificates that the controller waits for.
Task<Result<Inspection>> inspectFound(async::Loop& loop, Reader& reader, Query query, Result<CertificateConfig> config,
                                      bool fully);
Task<> addMembers(Reader& reader, MemberFinder& finder, Inspection& inspection);

} // namespace certkeeper::status
