#include "net/url.hpp"

#include "base/text.hpp"

#include <boost/asio/ip/address.hpp>
#include <boost/url/encode.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

namespace certkeeper::net {
namespace {

std::uint16_t defaultPort(std::string_view scheme) {
  if (scheme == "http") {
    return 80;
  }
  if (scheme == "https") {
    return 443;
  }
  return scheme == "socks5" ? 1080 : 0;
}

/// Go takes the last `@` for the end of a login, so people leave the others unescaped.
std::string escapeLogin(std::string text) {
  const auto start = text.find("://");
  const auto last = start == std::string::npos ? start : text.rfind('@', text.find_first_of("/?#", start + 3));
  for (auto at = last; at != std::string::npos && at > start;) {
    if (text[--at] == '@') {
      text.replace(at, 1, "%40");
    }
  }
  return text;
}

} // namespace

std::string Url::authority() const { return joinHostPort(host, port); }

std::string Url::text() const { return fmt::format("{}://{}{}", scheme, authority(), path); }

Result<Url> parseUrl(std::string_view text) {
  const auto escaped = escapeLogin(std::string(trim(text)));
  const auto parsed = boost::urls::parse_uri(escaped);
  if (!parsed || parsed->encoded_host().empty()) {
    return fail("not a URL of the form https://host:port/path");
  }
  Url url;
  url.scheme = lowerCase(parsed->scheme());
  if (url.scheme == "socks5h") { // This is curl's name for a proxy that resolves the host, as ours always do.
    url.scheme = "socks5";
  }
  url.port = defaultPort(url.scheme);
  if (url.port == 0) {
    return fail("the scheme {} is not supported", quote(url.scheme));
  }
  if (const std::string_view digits = parsed->port(); !digits.empty()) {
    const auto port = parseUnsigned(digits).value_or(0);
    if (port < 1 || port > 65535) {
      return fail("the port must be from 1 to 65535");
    }
    url.port = static_cast<std::uint16_t>(port);
  }
  url.user = parsed->user();
  url.password = parsed->password();
  // Left encoded, so that no escape can put a control character into a header.
  url.host = lowerCase(std::string(parsed->encoded_host_address()));
  url.path = std::string(parsed->encoded_path());
  url.query = std::string(parsed->encoded_query());
  return url;
}

Result<Url> parseOrigin(std::string_view text) {
  const auto slashes = text.find("//");
  return parseUrl(text.substr(0, slashes == std::string_view::npos ? slashes : text.find('/', slashes + 2)));
}

std::string percentEncode(std::string_view text) { return boost::urls::encode(text, boost::urls::unreserved_chars); }

std::string joinHostPort(std::string_view host, std::uint16_t port) {
  return host.find(':') == std::string_view::npos ? fmt::format("{}:{}", host, port)
                                                  : fmt::format("[{}]:{}", host, port);
}

std::pair<std::string, std::string> splitHostPort(std::string_view text) {
  std::string_view port;
  const auto colon = text.rfind(':');
  if (colon != std::string_view::npos && (text.find(':') == colon || text[colon - 1] == ']')) {
    port = text.substr(colon + 1);
    text = text.substr(0, colon);
  }
  if (text.starts_with('[') && text.ends_with(']')) {
    text = text.substr(1, text.size() - 2);
  }
  return {std::string(text), std::string(port)};
}

bool isIpAddress(const std::string& host) {
  boost::system::error_code error;
  boost::asio::ip::make_address(host, error);
  return !error;
}

bool isLoopback(const std::string& host) {
  boost::system::error_code error;
  const auto address = boost::asio::ip::make_address(host, error);
  return error ? host == "localhost" : address.is_loopback();
}

} // namespace certkeeper::net
