#pragma once

#include "async/loop.hpp"
#include "net/failure.hpp"

#include <boost/asio/ip/address.hpp>

#include <memory>
#include <string>
#include <vector>

namespace certkeeper::net {

/// Wakes a lookup or a dial when one of its sockets is ready, or when its owner cancels it.
struct Wakeup {
  explicit Wakeup(async::Loop& loop) : condition(loop) {}

  async::Condition condition;
  bool cancelled = false;
};

using Addresses = std::vector<boost::asio::ip::address>;

/// Looks `host` up in /etc/hosts, then in DNS as /etc/resolv.conf says. Lookups do not wait for each other, and use no
/// NSS module, which a static binary cannot load safely.
Task<Outcome<Addresses>> resolve(async::Loop& loop, std::string host, std::shared_ptr<Wakeup> wakeup);

} // namespace certkeeper::net
