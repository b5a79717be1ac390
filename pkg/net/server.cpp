#include "net/server.hpp"

#include "base/text.hpp"
#include "net/connection.hpp"
#include "net/url.hpp"
#include "net/wire.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <deque>

namespace certkeeper::net {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;

constexpr std::size_t maxConnections = 64;
constexpr Duration connectionLimit = 10s;
constexpr std::size_t maxDrainedBytes = std::size_t{64} << 10U;

/// What the server shares with its coroutines, which may outlive it.
struct Listener {
  void closeOldest() {
    if (const auto connection = connections.front().lock()) {
      connection->abort({Failure::Kind::Cancelled, "closed"});
    }
    connections.pop_front();
  }

  tcp::acceptor acceptor;
  Handler handler;
  std::deque<std::weak_ptr<Connection>> connections;
};

Response answerTo(const Request& request, const Handler& handler) {
  if (request.method == "GET" || request.method == "HEAD") {
    return handler(request);
  }
  Response refusal(405, "only GET and HEAD are allowed\n");
  refusal.headers.emplace_back("Allow", "GET, HEAD");
  return refusal;
}

/// Closing with bytes unread resets the connection, which can destroy an answer that is still on its way.
Task<> linger(Connection* connection) {
  connection->finishWriting();
  for (std::size_t drained = 0; drained < maxDrainedBytes;) {
    const auto bytes = co_await connection->read();
    if (!bytes || bytes->empty()) {
      break;
    }
    drained += bytes->size();
  }
}

Task<Outcome<>> writeBody(Connection* connection, Response* response) {
  auto written = co_await connection->write(std::move(response->body));
  while (written && response->streamed.read) {
    auto part = response->streamed.read();
    if (part.empty()) {
      break;
    }
    written = co_await connection->write(std::move(part));
  }
  co_return written;
}

Task<> serveConnection(std::shared_ptr<Listener> listener, std::shared_ptr<Connection> connection) {
  RequestParser parser;
  Result<> parsed;
  while (parsed && !parser.headDone()) {
    const auto bytes = co_await connection->read();
    if (!bytes || bytes->empty()) {
      co_return;
    }
    parsed = parser.feed(*bytes);
  }
  auto response = parsed ? answerTo(parser.request(), listener->handler) : Response(400, parsed.error().message + '\n');
  auto written = co_await connection->write(serializeHead(response));
  if (written && (!parsed || parser.request().method != "HEAD")) {
    written = co_await writeBody(connection.get(), &response);
  }
  if (written) {
    co_await linger(connection.get());
  }
}

Task<> acceptConnections(async::Loop* loop, std::shared_ptr<Listener> listener) {
  while (listener->acceptor.is_open()) {
    boost::system::error_code error;
    tcp::socket socket(loop->context());
    co_await listener->acceptor.async_accept(socket, asio::redirect_error(asio::use_awaitable, error));
    if (!listener->acceptor.is_open()) {
      break;
    }
    std::erase_if(listener->connections, [](const auto& each) { return each.expired(); });
    if (listener->connections.size() >= (error == asio::error::no_descriptors ? 1 : maxConnections)) {
      listener->closeOldest();
    } else if (error) {
      co_await loop->sleep(100ms);
    }
    if (!error) {
      const auto connection = std::make_shared<Connection>(*loop, std::move(socket));
      connection->expireAfter(connectionLimit);
      listener->connections.push_back(connection);
      loop->spawn(serveConnection(listener, connection));
    }
  }
}

class ListeningServer final : public Server {
public:
  explicit ListeningServer(std::shared_ptr<Listener> listener) : listener_(std::move(listener)) {}

  ~ListeningServer() override {
    boost::system::error_code ignored;
    listener_->acceptor.close(ignored);
    while (!listener_->connections.empty()) {
      listener_->closeOldest();
    }
  }

  [[nodiscard]] std::uint16_t port() const override { return listener_->acceptor.local_endpoint().port(); }

private:
  std::shared_ptr<Listener> listener_;
};

/// Throws `system_error` if any step fails.
tcp::acceptor listenOn(async::Loop& loop, const ListenAddress& address) {
  tcp::acceptor acceptor(loop.context());
  tcp::endpoint endpoint(asio::ip::make_address(address.host.empty() ? "::" : address.host), address.port);
  boost::system::error_code noIpv6;
  acceptor.open(endpoint.protocol(), noIpv6);
  if (noIpv6) {
    if (address.host.empty()) {
      endpoint.address(asio::ip::address_v4::any());
    }
    acceptor.open(endpoint.protocol());
  }
  if (endpoint.address().is_v6()) {
    acceptor.set_option(asio::ip::v6_only(false));
  }
  acceptor.set_option(tcp::acceptor::reuse_address(true));
  acceptor.bind(endpoint);
  acceptor.listen();
  return acceptor;
}

} // namespace

Result<ListenAddress> parseListenAddress(std::string_view text) {
  auto [host, digits] = splitHostPort(trim(text));
  if (host == "localhost") {
    host = "127.0.0.1";
  }
  const auto port = parseUnsigned(digits);
  if (!port || *port > 65535 || !(host.empty() || isIpAddress(host))) {
    return fail("{} is not an address to listen on, such as :8080, 127.0.0.1:8080 or [::1]:8080", quote(text));
  }
  return ListenAddress{host, static_cast<std::uint16_t>(*port)};
}

Result<std::unique_ptr<Server>> serve(async::Loop& loop, std::string_view address, Handler handler) {
  const auto parsed = parseListenAddress(address);
  if (!parsed) {
    return parsed.error();
  }
  try {
    const auto listener = std::make_shared<Listener>(Listener{listenOn(loop, *parsed), std::move(handler), {}});
    loop.spawn(acceptConnections(&loop, listener));
    return std::make_unique<ListeningServer>(listener);
  } catch (const boost::system::system_error& error) {
    return fail("cannot listen on {}: {}", address, lowerCase(error.code().message()));
  }
}

} // namespace certkeeper::net
