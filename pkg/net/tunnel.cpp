#include "net/tunnel.hpp"

#include "base/text.hpp"
#include "net/wire.hpp"

namespace certkeeper::net {
namespace {

constexpr std::string_view checkProxyUser = "; check the user and password in its URL";

Failure refusal(std::string message) { return {Failure::Kind::Unreachable, std::move(message)}; }

Task<Outcome<std::string_view>> readFromProxy(Connection* connection) {
  auto bytes = co_await connection->read();
  if (bytes && bytes->empty()) {
    co_return refusal("it closed the connection");
  }
  co_return bytes;
}

Task<Outcome<>> connectByHttp(Connection* connection, Url proxy, Url server) {
  Request request("CONNECT", server.authority());
  request.headers.emplace_back("Host", server.authority());
  if (!proxy.user.empty()) {
    request.headers.emplace_back("Proxy-Authorization", basicAuthorization(proxy.user, proxy.password));
  }
  const auto text = serialize(request);
  if (!text) {
    co_return refusal(text.error().message);
  }
  if (auto written = co_await connection->write(*text); !written) {
    co_return written;
  }
  ResponseParser parser(request.method);
  while (!parser.headDone()) {
    const auto bytes = co_await readFromProxy(connection);
    if (!bytes) {
      co_return bytes.error();
    }
    if (const auto fed = parser.feed(*bytes); !fed) {
      co_return refusal(fed.error().message);
    }
  }
  if (const auto& response = parser.response(); !response.ok()) {
    co_return refusal(fmt::format("it answered CONNECT with status {}{}", response.status,
                                  response.status == 407 ? checkProxyUser : ""));
  }
  co_return Outcome<>();
}

// SOCKS5 is RFC 1928, and its login RFC 1929.
namespace socks {

constexpr char version = 5;
constexpr char loginVersion = 1;
constexpr char noLogin = 0;
constexpr char passwordLogin = 2;
constexpr char connectCommand = 1;
constexpr char ipv4 = 1;
constexpr char hostName = 3;
constexpr char ipv6 = 4;
constexpr std::size_t longestField = 255;

std::string counted(const std::string& text) { return static_cast<char>(text.size()) + text; }

std::string address(const std::string& host) {
  if (!isIpAddress(host)) {
    return hostName + counted(host);
  }
  const auto raw = [](const auto& bytes) { return std::string(bytes.begin(), bytes.end()); };
  const auto ip = boost::asio::ip::make_address(host);
  return ip.is_v4() ? ipv4 + raw(ip.to_v4().to_bytes()) : ipv6 + raw(ip.to_v6().to_bytes());
}

std::string connectMessage(const Url& server) {
  return std::string{version, connectCommand, 0} + address(server.host) + static_cast<char>(server.port >> 8U) +
         static_cast<char>(server.port & 0xFFU);
}

bool hasStatus(std::string_view reply) { return reply.size() >= 2; }

/// A success goes on with an address and a port.
bool isWholeConnectReply(std::string_view reply) {
  if (reply.size() < 5) {
    return hasStatus(reply) && reply[1] != 0;
  }
  const std::size_t ipSize = reply[3] == ipv6 ? 16 : 4;
  return reply[1] != 0 ||
         reply.size() >= 6 + (reply[3] == hostName ? 1U + static_cast<unsigned char>(reply[4]) : ipSize);
}

/// Each reply has its status, or its choice, in the second byte.
Task<Outcome<char>> ask(Connection* connection, std::string message, bool (*isWhole)(std::string_view)) {
  if (auto written = co_await connection->write(std::move(message)); !written) {
    co_return written.error();
  }
  std::string reply;
  while (!isWhole(reply)) {
    const auto bytes = co_await readFromProxy(connection);
    if (!bytes) {
      co_return bytes.error();
    }
    reply += *bytes;
  }
  if (reply[0] != version && reply[0] != loginVersion) {
    co_return refusal("it does not speak SOCKS5");
  }
  co_return reply[1];
}

Task<Outcome<>> connect(Connection* connection, Url proxy, Url server) {
  if (std::max({proxy.user.size(), proxy.password.size(), server.host.size()}) > longestField) {
    co_return refusal("SOCKS5 allows 255 bytes for a user, a password or a host");
  }
  const auto greeting =
      version + counted(proxy.user.empty() ? std::string{noLogin} : std::string{noLogin, passwordLogin});
  auto status = co_await ask(connection, greeting, hasStatus);
  if (status && *status == passwordLogin) {
    status = co_await ask(connection, loginVersion + counted(proxy.user) + counted(proxy.password), hasStatus);
  }
  if (status && *status != 0) {
    co_return refusal(fmt::format("it refused the login{}", checkProxyUser));
  }
  if (status) {
    status = co_await ask(connection, connectMessage(server), isWholeConnectReply);
  }
  if (!status) {
    co_return status.error();
  }
  if (*status != 0) {
    co_return refusal(fmt::format("it could not connect (SOCKS5 status {})", static_cast<int>(*status)));
  }
  co_return Outcome<>();
}

} // namespace socks
} // namespace

Task<Outcome<>> openTunnel(std::shared_ptr<Connection> connection, Url proxy, Url server, TlsContext tls) {
  auto step = co_await connection->dial(proxy.host, proxy.port);
  if (step && proxy.scheme == "https") {
    step = co_await connection->startTls(tls, proxy.host);
  }
  if (step) {
    const auto negotiate = proxy.scheme == "socks5" ? socks::connect : connectByHttp;
    step = co_await negotiate(connection.get(), proxy, server);
  }
  if (!step) {
    co_return Failure{step.error().kind, fmt::format("proxy {}: {}", proxy.text(), step.error().message)};
  }
  co_return step;
}

} // namespace certkeeper::net
