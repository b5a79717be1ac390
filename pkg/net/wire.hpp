#pragma once

#include "base/result.hpp"
#include "net/http.hpp"

#include <memory>
#include <string>
#include <string_view>

/// HTTP/1.1 messages to and from bytes, without sockets.
namespace certkeeper::net {

inline constexpr std::size_t maxRequestHeadBytes = std::size_t{8} << 10U;
inline constexpr std::size_t maxResponseHeadBytes = std::size_t{64} << 10U;

/// Refuses text that could end a line or a field early.
[[nodiscard]] Result<std::string> serialize(const Request& request);
/// Returns the status line and the headers, with `Connection: close`.
[[nodiscard]] std::string serializeHead(const Response& response);

/// Reads one response, from pieces of any size. It skips interim (1xx) responses.
class ResponseParser {
public:
  /// The request's method decides whether a body follows.
  explicit ResponseParser(std::string_view method);
  ~ResponseParser();
  ResponseParser(const ResponseParser&) = delete;
  ResponseParser& operator=(const ResponseParser&) = delete;

  [[nodiscard]] Result<> feed(std::string_view bytes);
  /// The connection has closed. Returns whether that completes the response.
  [[nodiscard]] bool close();

  [[nodiscard]] bool started() const;
  [[nodiscard]] bool headDone() const;
  [[nodiscard]] bool done() const;
  /// The response is complete, nothing came after it, and the server keeps the connection open.
  [[nodiscard]] bool reusable() const;
  /// Its body grows with each piece; take from it what has arrived.
  [[nodiscard]] Response& response();

private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Reads the head of one request, from pieces of any size.
class RequestParser {
public:
  RequestParser();
  ~RequestParser();
  RequestParser(const RequestParser&) = delete;
  RequestParser& operator=(const RequestParser&) = delete;

  [[nodiscard]] Result<> feed(std::string_view bytes);
  [[nodiscard]] bool headDone() const;
  [[nodiscard]] const Request& request() const;

private:
  struct State;
  std::unique_ptr<State> state_;
};

} // namespace certkeeper::net
