#include "net/proxy.hpp"

#include "base/text.hpp"

#include <boost/asio/ip/network_v4.hpp>
#include <boost/asio/ip/network_v6.hpp>

#include <algorithm>

namespace certkeeper::net {
namespace {

namespace ip = boost::asio::ip;

bool inNetwork(const ip::address& address, const std::string& cidr) {
  boost::system::error_code error;
  if (address.is_v4()) {
    const auto network = ip::make_network_v4(cidr, error);
    return !error && ip::network_v4(address.to_v4(), network.prefix_length()).canonical() == network.canonical();
  }
  const auto network = ip::make_network_v6(cidr, error);
  return !error && ip::network_v6(address.to_v6(), network.prefix_length()).canonical() == network.canonical();
}

bool inDomain(std::string_view host, std::string_view domain) {
  if (domain.starts_with("*.")) {
    domain.remove_prefix(1);
  }
  return domain.starts_with('.') ? host.ends_with(domain) : host == domain || host.ends_with('.' + std::string(domain));
}

bool matchesEntry(const Url& server, const std::string& entry) {
  auto [host, port] = splitHostPort(entry);
  if (!port.empty() && parseUnsigned(port) != server.port) {
    return false;
  }
  if (!isIpAddress(server.host)) {
    return !host.empty() && inDomain(server.host, host);
  }
  const auto address = ip::make_address(server.host);
  return isIpAddress(host) ? ip::make_address(host) == address : inNetwork(address, entry);
}

} // namespace

bool bypassesProxy(const Url& server, std::string_view noProxy) {
  const auto matches = [&server](const std::string& entry) { return entry == "*" || matchesEntry(server, entry); };
  return isLoopback(server.host) || std::ranges::any_of(split(lowerCase(noProxy), ','), matches);
}

} // namespace certkeeper::net
