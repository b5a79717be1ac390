#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace certkeeper::net {

using Headers = std::vector<std::pair<std::string, std::string>>;

/// The values of all headers called `name`, in any case.
[[nodiscard]] std::vector<std::string> headerValues(const Headers& headers, std::string_view name);

/// Whether `text` can be sent as a header's value: it has no control characters.
[[nodiscard]] bool isHeaderValue(std::string_view text);

/// The value of an `Authorization` header.
[[nodiscard]] std::string basicAuthorization(const std::string& user, const std::string& password);

struct Request {
  Request() = default;
  Request(std::string requestMethod, std::string requestTarget)
      : method(std::move(requestMethod)), target(std::move(requestTarget)) {}

  /// The target without its query.
  [[nodiscard]] std::string_view path() const { return std::string_view(target).substr(0, target.find('?')); }

  std::string method;
  std::string target;
  Headers headers;
  std::string body;
};

/// A body that is made while it is sent, since it is too large to hold.
struct StreamedBody {
  std::size_t size = 0;
  /// Returns the next part, or nothing at the end.
  std::function<std::string()> read;
};

struct Response {
  Response() = default;
  Response(int code, std::string content, std::string contentType = "text/plain; charset=utf-8")
      : status(code), headers{{"Content-Type", std::move(contentType)}}, body(std::move(content)) {}

  [[nodiscard]] bool ok() const { return status >= 200 && status < 300; }

  int status = 0;
  Headers headers;
  std::string body;
  /// A server sends this after `body`.
  StreamedBody streamed;
};

} // namespace certkeeper::net
