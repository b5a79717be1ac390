#pragma once

#include "async/loop.hpp"
#include "base/result.hpp"
#include "net/http.hpp"

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace certkeeper::net {

struct ListenAddress {
  /// An IP address, or empty for all addresses of both families.
  std::string host;
  std::uint16_t port = 0;
};

/// Reads `:8080`, `127.0.0.1:8080`, `localhost:8080` or `[::1]:8080`.
[[nodiscard]] Result<ListenAddress> parseListenAddress(std::string_view text);

/// Serves until it is destroyed.
class Server {
public:
  virtual ~Server() = default;
  [[nodiscard]] virtual std::uint16_t port() const = 0;
};

using Handler = std::function<Response(const Request&)>;

/// A plain HTTP server for probes and metrics, which passes GET and HEAD requests to `handler`. A connection gets
/// one request, of 8 KiB and 10 s at most. Past 64 connections the oldest is closed, so idle ones cannot block a probe.
[[nodiscard]] Result<std::unique_ptr<Server>> serve(async::Loop& loop, std::string_view address, Handler handler);

} // namespace certkeeper::net
