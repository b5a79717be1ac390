#include "runtime/health.hpp"

namespace certkeeper::runtime {

net::Response answerHealth(const net::Request& request, const HealthChecks& checks, const metrics::Registry& registry) {
  const auto path = request.path();
  if (path == "/healthz") {
    return checks.alive() ? net::Response(200, "ok\n") : net::Response(503, "stuck\n");
  }
  if (path == "/readyz") {
    return checks.ready() ? net::Response(200, "ok\n") : net::Response(503, "not ready\n");
  }
  if (path == "/metrics") {
    const auto scrape = std::make_shared<metrics::Scrape>(registry.scrape());
    net::Response response(200, "", std::string(metrics::contentType));
    response.streamed = {scrape->size(), [scrape] { return scrape->read(); }};
    return response;
  }
  return {404, "not found; try /healthz, /readyz or /metrics\n"};
}

Result<std::unique_ptr<net::Server>> serveHealth(async::Loop& loop, std::string_view address, HealthChecks checks,
                                                 const metrics::Registry& registry) {
  return net::serve(loop, address, [checks = std::move(checks), &registry](const net::Request& request) {
    return answerHealth(request, checks, registry);
  });
}

} // namespace certkeeper::runtime
