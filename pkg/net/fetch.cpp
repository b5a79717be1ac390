#include "net/fetch.hpp"

#include "net/client.hpp"
#include "net/connection.hpp"

namespace certkeeper::net {
namespace {

constexpr std::size_t maxFetchBytes = std::size_t{1} << 20U;

Request requestFor(std::string method, const Url& url) {
  Request request(std::move(method), (url.path.empty() ? "/" : url.path) + (url.query.empty() ? "" : "?") + url.query);
  request.headers = {{"User-Agent", "certkeeper"}, {"Connection", "close"}};
  if (!url.user.empty()) {
    request.headers.emplace_back("Authorization", basicAuthorization(url.user, url.password));
  }
  return request;
}

} // namespace

Task<Result<Response>> fetch(async::Loop& loop, std::string method, std::string url, Duration timeout) {
  const auto server = parseUrl(url);
  if (!server) {
    co_return server.error();
  }
  if (server->scheme != "http" && server->scheme != "https") {
    co_return fail("{}: the scheme must be http or https", server->text());
  }
  HttpClient client(loop, {.server = *server});
  if (server->scheme == "https") {
    const auto tls = verifyingContext({});
    if (!tls) {
      co_return tls.error();
    }
    client.useTls(*tls);
  }
  const auto exchange = co_await client.send(requestFor(std::move(method), *server), timeout);
  if (!exchange) {
    co_return fail("{}: {}", server->text(), exchange.error().message);
  }
  auto body = co_await (*exchange)->readAll(maxFetchBytes);
  if (!body) {
    co_return fail("{}: {}", server->text(), body.error().message);
  }
  auto response = (*exchange)->head();
  response.body = std::move(*body);
  co_return response;
}

Task<Result<std::string>> peerChain(async::Loop& loop, std::string host, std::uint16_t port, std::string serverName,
                                    Duration timeout) {
  if (serverName.empty()) {
    serverName = host;
  }
  const auto connection = std::make_shared<Connection>(loop);
  connection->expireAfter(timeout);
  auto step = co_await connection->dial(host, port);
  if (step) {
    step = co_await connection->startTls(inspectingContext(), serverName);
  }
  if (!step) {
    co_return fail("{}: {}", joinHostPort(host, port), step.error().message);
  }
  co_return connection->peerChain();
}

} // namespace certkeeper::net
