#pragma once

#include "reconcile/certificate_state.hpp"
#include "reconcile/live_reader.hpp"
#include "reconcile/reporter.hpp"

#include <set>

namespace certkeeper::reconcile {

/// A write that is ready to send.
struct Write {
  kube::ObjectRef ref;
  /// The version from which it was planned. Null for a create.
  std::shared_ptr<const StoredObject> judged;
  rotation::Reason reason = rotation::Reason::Missing;
  targets::Patch patch;
  /// Calls fail until this write is stored.
  bool urgent = false;
  /// Set if this write is the first to store a certificate.
  std::optional<Issuance> issuance;
};

/// Sends the writes of one reconcile, and backs off from each object that refuses them.
class Writer {
public:
  Writer(const Context& context, CertificateState& state, LiveReader& reader, Reporter& reporter)
      : context_(context), state_(state), reader_(reader), reporter_(reporter) {}

  /// Returns whether the write was stored. Either way, the view then shows what is known of the object.
  Task<bool> write(Write write);
  /// Stops writing to this object for the rest of the reconcile, and for its backoff.
  void refuse(const kube::ObjectRef& ref, Refusal refusal, bool transient = false, bool urgent = false);

  /// When this object may be written again, if that is not now.
  [[nodiscard]] std::optional<MonotonicTime> blockedUntil(const kube::ObjectRef& ref, const std::string& version) const;
  /// A notice for each object whose last write was refused.
  [[nodiscard]] std::vector<rotation::Notice> refusals() const;

  /// When the stored leaf expires. Retries get more frequent as that time nears.
  std::optional<WallTime> leafExpiry;

private:
  /// Returns nothing if the write hangs while another object needs us. It may still be stored, which its guard makes
  /// safe.
  Task<std::optional<kube::Reply<Json>>> send(Write& write);
  void pace(const Write& write, const std::string& newVersion);
  Task<> handleError(Write write, kube::ApiError error);
  Task<Refusal> explain(kube::ObjectRef ref, kube::ApiError error);

  const Context& context_;
  CertificateState& state_;
  LiveReader& reader_;
  Reporter& reporter_;
  std::set<kube::ObjectRef> refused_;
  std::map<kube::ObjectRef, int> conflicts_;
};

} // namespace certkeeper::reconcile
