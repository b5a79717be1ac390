#pragma once

#include "async/loop.hpp"
#include "base/result.hpp"
#include "net/failure.hpp"
#include "net/http.hpp"
#include "net/tls.hpp"
#include "net/url.hpp"

#include <cstdint>
#include <string>
#include <vector>

/// Single exchanges, each on a connection of its own and never through a proxy.
namespace certkeeper::net {

/// Sends a request without a body. Any status is a result; a reply over 1 MiB is an error. `verify` judges an
/// `https` server.
Task<Outcome<Response>> fetch(async::Loop& loop, std::string method, Url url, Verifier verify, Duration timeout);

struct Greeting {
  /// Leaf first, as PEM.
  std::string chain;
  bool needsClientCertificate = false;
};

/// What a TLS server presents for `serverName`. Nothing is verified and nothing is sent after the handshake: this is
/// for diagnosis. A server that takes the connection and then stays silent counts as `Refused`.
Task<Outcome<Greeting>> greet(async::Loop& loop, std::string host, std::uint16_t port, std::string serverName,
                              Duration timeout, std::vector<std::string> alpnProtocols);

} // namespace certkeeper::net
