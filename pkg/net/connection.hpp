#pragma once

#include "async/loop.hpp"
#include "net/failure.hpp"
#include "net/resolver.hpp"
#include "net/tls.hpp"

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/stream.hpp>

#include <array>
#include <memory>
#include <optional>

namespace certkeeper::net {

/// The one stream type of this package: TCP under up to two layers of TLS, an HTTPS proxy's and the server's.
/// Whoever awaits one of its operations holds a `shared_ptr` to it.
class Connection {
public:
  using Socket = boost::asio::ip::tcp::socket;

  explicit Connection(async::Loop& loop);
  Connection(async::Loop& loop, Socket accepted);

  Task<Outcome<>> dial(std::string host, std::uint16_t port);
  /// Adds a layer of TLS. The name may be an IP address.
  Task<Outcome<>> startTls(TlsContext context, std::string serverName);
  /// What has arrived, valid until the next read; empty once the peer has closed.
  Task<Outcome<std::string_view>> read();
  Task<Outcome<>> write(std::string bytes);
  void finishWriting();

  /// Closes the connection. The pending operation, and each later one, fails with `reason`.
  void abort(Failure reason);
  /// Replaces the deadline, at which the connection is aborted.
  void expireAfter(Duration limit);
  void clearDeadline() { deadline_.reset(); }
  /// Whether an idle connection was closed by either end, or has unexpected bytes to read.
  [[nodiscard]] bool stale();
  /// Whether the server asked for a client certificate in `startTls`, which may have failed for that reason.
  [[nodiscard]] bool askedForCertificate();
  /// Returns the server's chain as PEM. Call it after `startTls`.
  [[nodiscard]] std::string peerChain();

private:
  using TlsStream = boost::asio::ssl::stream<Socket&>;

  /// Calls `operation` with the stream of the topmost layer.
  template <class Operation>
  auto withTopLayer(Operation operation);
  [[nodiscard]] SSL* topSession();

  async::Loop& loop_;
  Socket socket_;
  std::optional<TlsStream> tls_;
  std::optional<boost::asio::ssl::stream<TlsStream&>> nestedTls_;
  std::shared_ptr<Wakeup> dialWakeup_;
  async::Timer deadline_;
  std::optional<Failure> aborted_;
  std::array<char, 4096> buffer_{};
};

} // namespace certkeeper::net
