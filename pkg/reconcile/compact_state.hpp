#pragma once

#include "base/interned.hpp"
#include "base/packed.hpp"
#include "reconcile/certificate_state.hpp"

namespace certkeeper::reconcile {

/// Holds a CertificateState, or none, and keeps it packed and without its spec between reconciles.
class CompactState {
public:
  explicit operator bool() const { return working_ || packed_; }

  /// Call this at the start of a reconcile. It makes a state if there is none. `changed` says whether the spec may
  /// differ from the last one.
  void unpack(secrets::Spec spec, bool changed);
  /// Only for the reconcile that has called `unpack`.
  CertificateState* operator->() const { return working_.get(); }
  /// Call this at the end of a reconcile.
  void pack();
  void reset();

  /// For any time, but not to keep across an await. The spec may have only the names of the Secrets and of the hosts
  /// that it serves. Null if there is no state.
  [[nodiscard]] std::shared_ptr<const CertificateState> peek() const;

private:
  std::shared_ptr<CertificateState> working_;
  std::optional<Packed<CertificateState>> packed_;
  /// The DER of the remembered bundle, which a cached Secret usually holds too.
  Interned bundle_;
};

} // namespace certkeeper::reconcile
