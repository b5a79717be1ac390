#include "net/client.hpp"

#include "net/connection.hpp"
#include "net/tunnel.hpp"

namespace certkeeper::net {

/// Holds idle connections. The newest is reused first, so that the extra ones from a burst expire.
class Pool {
public:
  explicit Pool(async::Loop& loop) : loop_(loop) {}

  std::shared_ptr<Connection> take() {
    while (!idle_.empty()) {
      auto connection = std::move(idle_.back().connection);
      idle_.pop_back();
      if (!connection->stale()) {
        return connection;
      }
    }
    return nullptr;
  }

  void put(std::shared_ptr<Connection> connection) {
    if (idle_.size() < capacity) {
      connection->clearDeadline();
      auto expiry = loop_.after(idleLimit, [this, expired = connection.get()] {
        std::erase_if(idle_, [expired](const Idle& idle) { return idle.connection.get() == expired; });
      });
      idle_.push_back({std::move(connection), std::move(expiry)});
    }
  }

  void clear() { idle_.clear(); }

private:
  struct Idle {
    std::shared_ptr<Connection> connection;
    async::Timer expiry;
  };

  static constexpr std::size_t capacity = 32;
  /// Less than the API server's 90 s and a cloud load balancer's usual 60 s.
  static constexpr Duration idleLimit = 50s;

  async::Loop& loop_;
  std::vector<Idle> idle_;
};

Exchange::Exchange(std::shared_ptr<Connection> connection, std::weak_ptr<Pool> pool, std::string_view method,
                   bool replayed)
    : connection_(std::move(connection)), pool_(std::move(pool)), parser_(method), replayed_(replayed) {}

Task<Outcome<>> Exchange::start(std::string request) {
  // A server may refuse a request and close before it has read all of it, so read even if the write fails.
  const auto written = co_await connection_->write(std::move(request));
  if (!written) {
    pool_.reset();
  }
  Outcome<> received;
  while (received && !parser_.headDone()) {
    received = co_await receive();
  }
  co_return received;
}

Task<Outcome<>> Exchange::receive() {
  const auto bytes = co_await connection_->read();
  const auto pool = pool_.lock();
  if (!bytes) {
    // If this connection timed out, the idle ones are probably dead too.
    if (pool && bytes.error().kind == Failure::Kind::Timeout) {
      pool->clear();
    }
    co_return Failure{bytes.error().kind, bytes.error().message, true};
  }
  if (bytes->empty()) {
    if (!parser_.close()) {
      co_return Failure{Failure::Kind::Broken, "the connection closed before the answer was complete", true};
    }
  } else if (const auto fed = parser_.feed(*bytes); !fed) {
    co_return Failure{Failure::Kind::Malformed, fed.error().message, true};
  } else if (pool && parser_.reusable()) {
    pool->put(std::move(connection_));
  }
  co_return Outcome<>();
}

Task<Outcome<std::string>> Exchange::read() {
  while (parser_.response().body.empty() && !parser_.done()) {
    if (const auto received = co_await receive(); !received) {
      co_return received.error();
    }
  }
  co_return std::exchange(parser_.response().body, {});
}

Task<Outcome<std::string>> Exchange::readAll(std::size_t limit) {
  while (parser_.response().body.size() <= limit && !parser_.done()) {
    if (const auto received = co_await receive(); !received) {
      co_return received.error();
    }
  }
  if (parser_.response().body.size() > limit) {
    co_return Failure{Failure::Kind::Malformed, fmt::format("the answer is over the limit of {} KiB", limit >> 10U),
                      true};
  }
  co_return std::exchange(parser_.response().body, {});
}

void Exchange::expireAfter(Duration limit) {
  if (connection_) {
    connection_->expireAfter(limit);
  }
}

void Exchange::cancel() {
  if (connection_) {
    connection_->abort({Failure::Kind::Cancelled, "cancelled"});
  }
}

HttpClient::HttpClient(async::Loop& loop, Route route)
    : loop_(loop), route_(std::move(route)), pool_(std::make_shared<Pool>(loop)) {}

void HttpClient::useTls(TlsContext context) {
  if (context != tls_) {
    tls_ = std::move(context);
    pool_ = std::make_shared<Pool>(loop_);
  }
}

Task<Outcome<>> HttpClient::establish(std::shared_ptr<Connection> connection) {
  const auto& server = route_.server;
  auto dialling =
      route_.proxy ? openTunnel(connection, *route_.proxy, server, tls_) : connection->dial(server.host, server.port);
  auto step = co_await std::move(dialling);
  if (step && server.scheme == "https") {
    const auto& name = route_.serverName.empty() ? server.host : route_.serverName;
    step = co_await connection->startTls(tls_, name);
  }
  co_return step;
}

Task<Outcome<std::unique_ptr<Exchange>>> HttpClient::send(Request request, Duration timeout) {
  const auto& server = route_.server;
  // Some gateways route by this header, and do not expect the scheme's own port in it.
  auto host = server.authority();
  if (server.port == (server.scheme == "https" ? 443 : 80)) {
    host.erase(host.rfind(':'));
  }
  request.headers.emplace_back("Host", std::move(host));
  const auto text = serialize(request);
  if (!text) {
    co_return Failure{Failure::Kind::Malformed, text.error().message};
  }

  const auto deadline = loop_.monotonic() + timeout;
  for (bool replayed = false;; replayed = true) {
    const std::weak_ptr pool = pool_;
    const auto reused = replayed ? nullptr : pool_->take();
    const auto connection = reused ? reused : std::make_shared<Connection>(loop_);
    connection->expireAfter(deadline - loop_.monotonic());
    if (!reused) {
      if (const auto established = co_await establish(connection); !established) {
        co_return Failure{established.error().kind, established.error().message, replayed};
      }
    }
    std::unique_ptr<Exchange> exchange(new Exchange(connection, pool, request.method, replayed));
    const auto started = co_await exchange->start(*text);
    if (started) {
      co_return exchange;
    }
    if (!reused || started.error().kind != Failure::Kind::Broken || exchange->parser_.started()) {
      co_return started.error();
    }
  }
}

} // namespace certkeeper::net
