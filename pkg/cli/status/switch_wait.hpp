#pragma once

#include "cli/status/inspection.hpp"

namespace certkeeper::status {

/// What stands between a certificate and its switch to a new CA.
struct SwitchWait {
  /// The holders that lack the new CA: its own, and then those of the certificates that it waits for.
  std::vector<std::string> lacking;
  std::vector<std::string> unreadable;
  /// The planner's next step is the switch.
  bool due = false;
};

/// The CA Secret must have a signer.
[[nodiscard]] SwitchWait switchWaitOf(const Inspection& inspection);

} // namespace certkeeper::status
