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
    Silent,    ///< No route, no answer or no such name: the fault may be in our own network.
  };

  Endpoint endpoint;
  Outcome outcome = Outcome::Silent;
  /// Leaf first, and not verified.
  pki::Certificates chain;
  /// Why it did not complete.
  std::string cause;
  bool needsClientCertificate = false;
};

/// The client that the probe imitates. It decides which protocols are offered through ALPN.
enum class Caller { Webhook, AggregatedApi, Unknown };

/// Runs up to 64 handshakes at once, each within `timeout`. The results are in the order of `endpoints`.
Task<std::vector<Handshake>> shakeHands(async::Loop& loop, std::vector<Endpoint> endpoints, std::string serverName,
                                        Duration timeout, Caller caller = Caller::Webhook);

} // namespace certkeeper::tlsprobe
