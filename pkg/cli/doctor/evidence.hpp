#pragma once

#include "cli/doctor/survey.hpp"

#include <string>
#include <vector>

namespace certkeeper::doctor {

/// One chain, and the servers or the Secret that it was seen in.
struct Evidence {
  pki::Certificates chain;
  std::vector<std::string> sources;
  std::vector<std::string> pods;
  /// Null if servers presented the chain.
  const MountedSecret* secret = nullptr;
};

/// What the servers present or, if none could be asked, what their Pods mount.
[[nodiscard]] std::vector<Evidence> evidenceOf(const Backend& backend);

/// Whether there is evidence, and all of it verifies at `time`.
[[nodiscard]] bool allVerify(const std::vector<Evidence>& evidence, const pki::Certificates& roots,
                             const Destination& destination, WallTime time);

/// The CAs that the API server reads from the hook's `caBundle`.
[[nodiscard]] pki::Certificates rootsOf(const Hook& hook);

} // namespace certkeeper::doctor
