#pragma once

#include "reconcile/object_store.hpp"

namespace certkeeper::reconcile {

/// One certificate's objects at one moment. It stays as it is while the caches move on, so that what is written is
/// what was judged.
struct View {
  Cached<StoredSecret> ca;
  Cached<StoredSecret> tls;
  /// The Secrets that hold the keystores' passwords, by name.
  std::map<std::string, Cached<StoredSecret>> passwords;
  /// The targets that exist or cannot be read, in the order of `Observed::targets`.
  std::vector<NamedTarget> targets;
  std::vector<NamedTarget> callers;
  /// Which of these objects come from live reads.
  rotation::Reads live;

  /// The result points into this view, and marks every object as writable.
  [[nodiscard]] secrets::Snapshot snapshot(const TrustClock& clock, MonotonicTime now) const;
};

} // namespace certkeeper::reconcile
