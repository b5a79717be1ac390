#pragma once

#include "async/loop.hpp"
#include "metrics/registry.hpp"
#include "net/server.hpp"

#include <functional>
#include <memory>
#include <string_view>

namespace certkeeper::runtime {

struct HealthChecks {
  /// False only if a restart would help, so never because the API server is away.
  std::function<bool()> alive;
  std::function<bool()> ready;
};

/// Answers `/healthz`, `/readyz` and `/metrics`.
[[nodiscard]] net::Response answerHealth(const net::Request& request, const HealthChecks& checks,
                                         const metrics::Registry& registry);

/// Serves them on `address` until the result is destroyed.
[[nodiscard]] Result<std::unique_ptr<net::Server>> serveHealth(async::Loop& loop, std::string_view address,
                                                               HealthChecks checks, const metrics::Registry& registry);

} // namespace certkeeper::runtime
