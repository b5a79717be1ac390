#pragma once

#include "async/loop.hpp"
#include "base/result.hpp"
#include "net/http.hpp"

#include <cstdint>
#include <string>

/// Single exchanges, each on a connection of its own and never through a proxy.
namespace certkeeper::net {

/// Sends a request without a body. Any status is a result; a reply over 1 MiB is an error. An `https` server is
/// verified against the system's roots.
Task<Result<Response>> fetch(async::Loop& loop, std::string method, std::string url, Duration timeout);

/// The chain that a TLS server presents for `serverName`, leaf first, as PEM. Nothing is verified and nothing is sent
/// after the handshake: this is for diagnosis.
Task<Result<std::string>> peerChain(async::Loop& loop, std::string host, std::uint16_t port, std::string serverName,
                                    Duration timeout);

} // namespace certkeeper::net
