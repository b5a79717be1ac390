#pragma once

#include "base/result.hpp"

#include <memory>
#include <string>
#include <string_view>

namespace boost::asio::ssl {
class context; // NOLINT(readability-identifier-naming): Asio's name
}

namespace certkeeper::net {

/// PEM, as people save it: a BOM, CRLF, indentation and text between the blocks do no harm.
struct TlsMaterial {
  /// Empty for the system's roots.
  std::string authority;
  /// The client's certificate and key: both or neither.
  std::string certificate;
  std::string key;

  bool operator==(const TlsMaterial&) const = default;
};

using TlsContext = std::shared_ptr<boost::asio::ssl::context>;

/// For TLS 1.2 or later, with a server whose chain and name must verify.
[[nodiscard]] Result<TlsContext> verifyingContext(const TlsMaterial& material);

/// Offers the versions and ciphers that Go's client does. It accepts any certificate, so it serves only to look at one.
[[nodiscard]] TlsContext inspectingContext();

} // namespace certkeeper::net
