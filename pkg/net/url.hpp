#pragma once

#include "base/result.hpp"

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace certkeeper::net {

struct Url {
  /// `host:port`, with an IPv6 address in brackets.
  [[nodiscard]] std::string authority() const;
  /// For messages: without user, password and query.
  [[nodiscard]] std::string text() const;

  /// `http`, `https` or `socks5`
  std::string scheme;
  std::string user;
  std::string password;
  /// In lower case, without brackets.
  std::string host;
  /// The scheme's own if the URL names none.
  std::uint16_t port = 0;
  /// These two are percent-encoded, and may be empty.
  std::string path;
  std::string query;
};

/// The error does not repeat the text, which may hold a password.
[[nodiscard]] Result<Url> parseUrl(std::string_view text);

/// Like `parseUrl`, but ignores the path: the API server allows characters in a webhook's path that a URL may not have.
[[nodiscard]] Result<Url> parseOrigin(std::string_view text);
/// Escapes all but letters, digits and `-._~`.
[[nodiscard]] std::string percentEncode(std::string_view text);

[[nodiscard]] std::string joinHostPort(std::string_view host, std::uint16_t port);
/// The host without brackets, and the port's text, which is empty if there is none.
[[nodiscard]] std::pair<std::string, std::string> splitHostPort(std::string_view text);
[[nodiscard]] bool isIpAddress(const std::string& host);
/// `localhost`, or a loopback address.
[[nodiscard]] bool isLoopback(const std::string& host);

} // namespace certkeeper::net
