#pragma once

#include "controllers/single/single_certificate.hpp"

namespace certkeeper::controllers {

/// What `ensure` waits for, besides its files.
enum class EnsureGoal {
  /// A usable leaf is stored. This is when `run` becomes ready.
  Leaf,
  /// Every target trusts that leaf. A pending switch is waited for only if the leaf ends within its renewal window.
  Trust,
  /// No switch to a new CA is pending either.
  Switch,
};

/// Reads `leaf`, `trust` or `switch`, which is also the default.
[[nodiscard]] Result<EnsureGoal> parseEnsureGoal(std::string_view text);

struct EnsureFailure {
  std::string message;
  /// The reconciler has already logged this message.
  bool logged = false;
};

/// Waits until the goal is reached and the files are delivered. The propagation delay does not count toward `timeout`,
/// and a problem that only a person can fix ends the wait at once.
Task<std::optional<EnsureFailure>> ensure(runtime::Manager& manager, SingleCertificate& controller, EnsureGoal goal,
                                          Duration timeout);

} // namespace certkeeper::controllers
