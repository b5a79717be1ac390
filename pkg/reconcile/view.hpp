#pragma once

#include "reconcile/object_store.hpp"

namespace certkeeper::reconcile {

/// One certificate's objects at one moment. It stays as it is while the caches move on, so that what is written is
/// what was judged.
struct View {
  Cached<StoredSecret> ca;
  Cached<StoredSecret> tls;
  /// Those that exist or may exist, in the order of `Observed::targets`.
  std::vector<std::pair<targets::Name, Cached<StoredTarget>>> targets;
  /// Which of them come from live reads.
  rotation::Reads live;

  /// It points into this view. All is marked writable.
  [[nodiscard]] secrets::Snapshot snapshot(const TrustClock& clock, MonotonicTime now) const;
};

} // namespace certkeeper::reconcile
