#pragma once

#include "async/loop.hpp"
#include "net/failure.hpp"
#include "net/http.hpp"
#include "net/tls.hpp"
#include "net/url.hpp"
#include "net/wire.hpp"

#include <memory>
#include <optional>
#include <string>

namespace certkeeper::net {

class Connection;
class Pool;

/// One request and its response, whose body is read piece by piece. Its connection goes back to the pool once the
/// response is complete, and is closed otherwise.
class Exchange {
public:
  /// The status and the headers.
  [[nodiscard]] const Response& head() { return parser_.response(); }
  /// The request went out twice, since the first connection turned out to be closed. Both may have arrived.
  [[nodiscard]] bool replayed() const { return replayed_; }

  /// The next piece of the body; empty at its end.
  Task<Outcome<std::string>> read();
  /// The rest of the body, unless it is over `limit`.
  Task<Outcome<std::string>> readAll(std::size_t limit);

  /// Replaces the deadline that the request was sent with.
  void expireAfter(Duration limit);
  /// A pending read fails as `Cancelled`.
  void cancel();

private:
  friend class HttpClient;
  Exchange(std::shared_ptr<Connection> connection, std::weak_ptr<Pool> pool, std::string_view method, bool replayed);

  Task<Outcome<>> start(std::string request);
  Task<Outcome<>> receive();

  std::shared_ptr<Connection> connection_;
  std::weak_ptr<Pool> pool_;
  ResponseParser parser_;
  bool replayed_;
};

struct Route {
  Url server;
  std::optional<Url> proxy;
  /// The name to ask for and verify, if it is not the server's host.
  std::string serverName;
};

/// HTTP/1.1 to one server, over as many kept-alive connections as there are concurrent requests.
class HttpClient {
public:
  HttpClient(async::Loop& loop, Route route);

  /// Needed before the first request if the server or the proxy uses TLS. A new context drops all pooled connections.
  void useTls(TlsContext context);

  /// Returns once the response's head has arrived. The timeout covers the body too.
  ///
  /// If a kept-alive connection closes without an answer, the request goes out again on a new one, whatever its
  /// method: send only what is safe to repeat, such as a write with a precondition.
  Task<Outcome<std::unique_ptr<Exchange>>> send(Request request, Duration timeout);

private:
  Task<Outcome<>> establish(std::shared_ptr<Connection> connection);

  async::Loop& loop_;
  Route route_;
  TlsContext tls_;
  std::shared_ptr<Pool> pool_;
};

} // namespace certkeeper::net
