#pragma once

#include "net/resolver.hpp"

#include <boost/asio/ip/tcp.hpp>

namespace certkeeper::net {

/// Connects to whichever address accepts first, as in RFC 8305. An attempt gets a head start of 300 ms before the next
/// begins beside it, and the second attempt is of the other IP family if there is one.
Task<Outcome<boost::asio::ip::tcp::socket>> connectToAny(async::Loop& loop, Addresses addresses, std::uint16_t port,
                                                         std::shared_ptr<Wakeup> wakeup);

} // namespace certkeeper::net
