#pragma once

#include "base/result.hpp"
#include "pki/certificate.hpp"

#include <functional>
#include <memory>
#include <string>
#include <vector>

struct ssl_st;
struct x509_store_ctx_st;

namespace boost::asio::ssl {
class context; // NOLINT(readability-identifier-naming): Asio's name
}

namespace certkeeper::net {

/// PEM text. A byte order mark, CRLF, indentation and text between the blocks are allowed.
struct TlsMaterial {
  /// Empty for the system's roots.
  std::string authority;
  /// The client's certificate and key: both or neither.
  std::string certificate;
  std::string key;

  bool operator==(const TlsMaterial&) const = default;
};

/// Decides whether to trust the chain that a server presents. The chain starts with the leaf, and is never empty.
using Verifier = std::function<Result<>(const pki::Certificates& chain, const std::string& serverName, WallTime now)>;

/// Verifies by Go's rules, not OpenSSL's, so that certkeeper accepts the servers that kubectl accepts.
[[nodiscard]] Verifier trustRoots(pki::Certificates roots);

/// Reads the system's roots from where Go does, or from `SSL_CERT_FILE` and `SSL_CERT_DIR`.
[[nodiscard]] pki::Certificates systemRoots();

struct TlsClient {
  std::shared_ptr<boost::asio::ssl::context> openssl;
  /// Empty only in `inspectingContext`.
  Verifier verify;
  /// A parsed certificate remembers which key signed it. Reusing these saves that work, though `verify` sees every
  /// chain.
  mutable pki::Certificates lastChain;
};

/// All contexts offer the versions, ciphers and groups that Go's client does.
using TlsContext = std::shared_ptr<const TlsClient>;

[[nodiscard]] TlsContext anonymousContext(Verifier verify);
[[nodiscard]] Result<TlsContext> verifyingContext(const TlsMaterial& material);
/// Accepts any certificate, so use it only to look at one.
[[nodiscard]] TlsContext inspectingContext(const std::vector<std::string>& alpnProtocols);

/// Applies a context's verifier to the handshake of one session. A handshake without one fails.
class ChainCheck {
public:
  ChainCheck(ssl_st* session, TlsContext context, std::string serverName, WallTime now);
  ~ChainCheck();
  ChainCheck(const ChainCheck&) = delete;
  ChainCheck& operator=(const ChainCheck&) = delete;

  /// An error if the verifier has refused the chain.
  [[nodiscard]] const Result<>& verdict() const { return verdict_; }

  /// OpenSSL calls this in place of its own verification.
  static int run(x509_store_ctx_st* store, void* unused);

private:
  ssl_st* session_;
  TlsContext context_;
  std::string serverName_;
  WallTime now_;
  Result<> verdict_;
};

} // namespace certkeeper::net
