#pragma once

#include "controllers/single/single_certificate.hpp"

namespace certkeeper::controllers {

struct EnsureFailure {
  std::string message;
  /// The reconciler has already logged this message.
  bool logged = false;
};

/// Waits until the certificate is valid and trusted, no switch is pending and the files are delivered. The propagation
/// delay does not count toward `timeout`, and a problem that only a person can fix ends the wait at once.
Task<std::optional<EnsureFailure>> ensure(runtime::Manager& manager, SingleCertificate& controller, Duration timeout);

} // namespace certkeeper::controllers
