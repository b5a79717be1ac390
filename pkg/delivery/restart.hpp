#pragma once

#include "async/task.hpp"
#include "base/result.hpp"
#include "kube/client.hpp"

#include <functional>
#include <string>
#include <string_view>

namespace certkeeper::delivery {

/// On a workload's Pod template.
inline constexpr std::string_view leafAnnotation = "certkeeper.dev/leaf-fingerprint";

/// Reads the stored leaf's fingerprint from the API server, not from a cache. Empty if there is no leaf.
using LiveFingerprint = std::function<Task<Result<std::string>>()>;

enum class Rollout {
  Started,
  AlreadyStarted,
  /// The stored leaf has changed in the meantime, so nothing was written.
  Superseded,
};

/// Rolls the workload's Pods once for this leaf, however many replicas ask. The leaf is read after the workload, and
/// the write is guarded by the workload's version, so no replica can replace a newer fingerprint with an older one.
Task<Result<Rollout>> restartWorkload(kube::Client& client, kube::ObjectRef workload, std::string fingerprint,
                                      LiveFingerprint liveFingerprint);

} // namespace certkeeper::delivery
