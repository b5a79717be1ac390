#pragma once

#include "cli/status/inspection.hpp"

namespace certkeeper::status {

/// Each entry names a server or a Service, and gives the cause.
struct ServerCheck {
  /// The servers whose certificate the present bundle does not verify.
  std::vector<std::string> refused;
  std::vector<std::string> unchecked;
};

/// Makes a TLS handshake with each server that the targets call, or with those of the Service if they call none.
Task<ServerCheck> checkServers(async::Loop& loop, kube::Client& client, const Inspection& inspection);

} // namespace certkeeper::status
