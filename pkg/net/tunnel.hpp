#pragma once

#include "net/connection.hpp"
#include "net/url.hpp"

namespace certkeeper::net {

/// Connects to the proxy and has it relay to `server`, by CONNECT or SOCKS5. `tls` verifies an HTTPS proxy.
Task<Outcome<>> openTunnel(std::shared_ptr<Connection> connection, Url proxy, Url server, TlsContext tls);

} // namespace certkeeper::net
