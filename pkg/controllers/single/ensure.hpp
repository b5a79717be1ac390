#pragma once

#include "controllers/single/single_certificate.hpp"

namespace certkeeper::controllers {

/// Waits until the certificate is sound, no switch is pending and its files are delivered. Planned waits do not count
/// toward `timeout`, and a problem that only a person can mend ends the wait at once.
Task<Result<>> awaitSound(runtime::Manager& manager, SingleCertificate& controller, Duration timeout);

} // namespace certkeeper::controllers
