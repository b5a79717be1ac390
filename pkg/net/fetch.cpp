#include "net/fetch.hpp"

#include "net/client.hpp"
#include "net/connection.hpp"

namespace certkeeper::net {
namespace {

constexpr std::size_t maxFetchBytes = std::size_t{1} << 20U;
/// In TLS 1.3 a server rejects a client without a certificate only after the handshake, so we wait this long for it.
constexpr Duration rejectionTime = 500ms;

Request requestFor(std::string method, const Url& url) {
  Request request(std::move(method), (url.path.empty() ? "/" : url.path) + (url.query.empty() ? "" : "?") + url.query);
  request.headers = {{"User-Agent", "certkeeper"}, {"Connection", "close"}};
  if (!url.user.empty()) {
    request.headers.emplace_back("Authorization", basicAuthorization(url.user, url.password));
  }
  return request;
}

} // namespace

Task<Outcome<Response>> fetch(async::Loop& loop, std::string method, Url url, Verifier verify, Duration timeout) {
  HttpClient client(loop, {.server = url});
  if (url.scheme == "https") {
    client.useTls(anonymousContext(std::move(verify)));
  }
  const auto exchange = co_await client.send(requestFor(std::move(method), url), timeout);
  if (!exchange) {
    co_return exchange.error();
  }
  auto body = co_await (*exchange)->readAll(maxFetchBytes);
  if (!body) {
    co_return body.error();
  }
  auto response = (*exchange)->head();
  response.body = std::move(*body);
  co_return response;
}

Task<Outcome<Greeting>> greet(async::Loop& loop, std::string host, std::uint16_t port, std::string serverName,
                              Duration timeout, std::vector<std::string> alpnProtocols) {
  const auto connection = std::make_shared<Connection>(loop);
  connection->expireAfter(timeout);
  const auto dialled = co_await connection->dial(host, port);
  if (!dialled) {
    co_return dialled.error();
  }
  const auto name = serverName.empty() ? host : serverName;
  const auto secured = co_await connection->startTls(inspectingContext(alpnProtocols), name);
  if (!secured && secured.error().kind == Failure::Kind::Timeout) {
    co_return Failure{Failure::Kind::Refused, "it takes the connection, but does not answer the TLS handshake"};
  }
  if (!secured && !connection->askedForCertificate()) {
    co_return secured.error();
  }
  Greeting greeting{connection->peerChain(), !secured};
  if (secured && connection->askedForCertificate()) {
    connection->expireAfter(rejectionTime);
    const auto next = co_await connection->read();
    greeting.needsClientCertificate = next ? next->empty() : next.error().kind == Failure::Kind::Broken;
  }
  co_return greeting;
}

} // namespace certkeeper::net
