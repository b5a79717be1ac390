#pragma once

#include "base/result.hpp"

#include <string>

namespace certkeeper::net {

/// Why an exchange gave no reply. The message leaves it to the caller to name the server.
struct Failure {
  enum class Kind {
    Unreachable, ///< No connection could be made.
    Refused,     ///< The host is up, but nothing listens on the port or the TLS handshake fails.
    Untrusted,   ///< A certificate did not verify.
    Broken,      ///< The connection closed too early.
    Timeout,
    Malformed, ///< A message is not HTTP, or is past a limit.
    Cancelled,
  };

  Kind kind = Kind::Broken;
  std::string message;
  /// The server may have received the request.
  bool sent = false;
};

template <class T = void>
using Outcome = Result<T, Failure>;

} // namespace certkeeper::net
