#pragma once

#include "async/loop.hpp"
#include "pki/certificate.hpp"
#include "tlsprobe/endpoints.hpp"

#include <string>
#include <vector>

namespace certkeeper::tlsprobe {

struct Handshake {
  enum class Outcome {
    Completed, ///< `chain` is what the server presents.
    Refused,   ///< The host is there, but nothing listens or it completes no TLS handshake with Go.
    Silent,    ///< No route, no answer or no such name: the fault may be in where we stand.
  };

  Endpoint endpoint;
  Outcome outcome = Outcome::Silent;
  /// Leaf first, and not verified.
  pki::Certificates chain;
  /// Why it did not complete.
  std::string cause;
  bool needsClientCertificate = false;
};

/// Shakes hands with up to 64 endpoints at once, each within `timeout`. The results are in the order of `endpoints`.
Task<std::vector<Handshake>> shakeHands(async::Loop& loop, std::vector<Endpoint> endpoints, std::string serverName,
                                        Duration timeout);

} // namespace certkeeper::tlsprobe
