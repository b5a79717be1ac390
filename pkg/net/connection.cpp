#include "net/connection.hpp"

#include "base/text.hpp"
#include "net/dial.hpp"
#include "net/url.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/ssl/error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <openssl/pem.h>

#include <netinet/tcp.h>

namespace certkeeper::net {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

auto into(error_code& error) { return asio::redirect_error(asio::use_awaitable, error); }

/// Sends small writes at once, and has the kernel give up on a dead peer after 45 s. Failing is harmless.
void setTcpOptions(int socket) {
  const auto set = [socket](int level, int name, int value) { setsockopt(socket, level, name, &value, sizeof value); };
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 30);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 5);
  set(IPPROTO_TCP, TCP_KEEPCNT, 3);
  set(IPPROTO_TCP, TCP_USER_TIMEOUT, 45'000);
}

/// Sends the name by SNI, which allows no IP address and no trailing dot.
bool askForName(SSL* session, std::string name) {
  if (name.ends_with('.')) {
    name.pop_back();
  }
  return isIpAddress(name) ||
         (!name.empty() && name.front() != '.' && SSL_set_tlsext_host_name(session, name.c_str()) == 1);
}

Failure brokenBy(const error_code& error) {
  return {error == asio::error::timed_out ? Failure::Kind::Timeout : Failure::Kind::Broken,
          "the connection broke: " + error.message()};
}

} // namespace

Connection::Connection(async::Loop& loop) : Connection(loop, Socket(loop.context())) {}

Connection::Connection(async::Loop& loop, Socket accepted)
    : loop_(loop), socket_(std::move(accepted)), dialWakeup_(std::make_shared<Wakeup>(loop)) {}

template <class Operation>
auto Connection::withTopLayer(Operation operation) {
  if (nestedTls_) {
    return operation(*nestedTls_);
  }
  return tls_ ? operation(*tls_) : operation(socket_);
}

SSL* Connection::topSession() { return nestedTls_ ? nestedTls_->native_handle() : tls_->native_handle(); }

Task<Outcome<>> Connection::dial(std::string host, std::uint16_t port) {
  const auto addresses = co_await resolve(loop_, host, dialWakeup_);
  if (!addresses) {
    co_return aborted_ ? Failure{aborted_->kind, fmt::format("cannot resolve {}: {}", host, aborted_->message)}
                       : addresses.error();
  }
  auto socket = co_await connectToAny(loop_, *addresses, port, dialWakeup_);
  if (aborted_ || !socket) {
    co_return aborted_ ? *aborted_ : socket.error();
  }
  socket_ = std::move(*socket);
  setTcpOptions(socket_.native_handle());
  co_return Outcome<>();
}

Task<Outcome<>> Connection::startTls(TlsContext context, std::string serverName) {
  if (tls_) {
    nestedTls_.emplace(*tls_, *context->openssl);
  } else {
    tls_.emplace(socket_, *context->openssl);
  }
  if (!askForName(topSession(), serverName)) {
    co_return Failure{Failure::Kind::Untrusted, quote(serverName) + " is not a valid name for a certificate"};
  }
  const ChainCheck check(topSession(), context, serverName, loop_.now());
  error_code error;
  auto handshake = nestedTls_ ? nestedTls_->async_handshake(TlsStream::client, into(error))
                              : tls_->async_handshake(TlsStream::client, into(error));
  co_await std::move(handshake);
  if (aborted_) {
    co_return *aborted_;
  }
  if (!check.verdict()) {
    co_return Failure{Failure::Kind::Untrusted, check.verdict().error().message};
  }
  if (error) {
    co_return Failure{Failure::Kind::Refused, "the TLS handshake failed: " + error.message()};
  }
  co_return Outcome<>();
}

Task<Outcome<std::string_view>> Connection::read() {
  error_code error;
  auto reading = withTopLayer([&](auto& stream) { return stream.async_read_some(asio::buffer(buffer_), into(error)); });
  const auto size = co_await std::move(reading);
  if (aborted_) {
    co_return *aborted_;
  }
  // Many servers close without a TLS shutdown. HTTP's own framing tells whether anything is missing.
  if (error && error != asio::error::eof && error != asio::ssl::error::stream_truncated) {
    co_return brokenBy(error);
  }
  co_return std::string_view(buffer_.data(), size);
}

Task<Outcome<>> Connection::write(std::string bytes) {
  for (asio::const_buffer rest = asio::buffer(bytes); rest.size() > 0;) {
    error_code error;
    auto writing = withTopLayer([&](auto& stream) { return stream.async_write_some(rest, into(error)); });
    const auto size = co_await std::move(writing);
    if (aborted_) {
      co_return *aborted_;
    }
    if (error) {
      co_return brokenBy(error);
    }
    rest += size;
  }
  co_return Outcome<>();
}

void Connection::finishWriting() {
  error_code ignored;
  socket_.shutdown(Socket::shutdown_send, ignored);
}

void Connection::abort(Failure reason) {
  if (!aborted_) {
    aborted_ = std::move(reason);
  }
  error_code ignored;
  socket_.close(ignored);
  dialWakeup_->cancelled = true;
  dialWakeup_->condition.notifyAll();
}

void Connection::expireAfter(Duration limit) {
  deadline_ = loop_.after(limit, [this] { abort({Failure::Kind::Timeout, "timed out waiting for an answer"}); });
}

bool Connection::stale() {
  char byte = 0;
  return aborted_ || recv(socket_.native_handle(), &byte, 1, MSG_PEEK | MSG_DONTWAIT) >= 0 || errno != EAGAIN;
}

bool Connection::askedForCertificate() {
  // A server lists its signature algorithms only in a CertificateRequest.
  return SSL_get_sigalgs(topSession(), -1, nullptr, nullptr, nullptr, nullptr, nullptr) > 0;
}

std::string Connection::peerChain() {
  const std::unique_ptr<BIO, decltype(&BIO_free)> pem(BIO_new(BIO_s_mem()), BIO_free);
  const auto* chain = SSL_get_peer_cert_chain(topSession());
  for (int i = 0; i < sk_X509_num(chain); ++i) {
    PEM_write_bio_X509(pem.get(), sk_X509_value(chain, i));
  }
  char* text = nullptr;
  const auto size = BIO_get_mem_data(pem.get(), &text);
  return size > 0 ? std::string(text, static_cast<std::size_t>(size)) : std::string();
}

} // namespace certkeeper::net
