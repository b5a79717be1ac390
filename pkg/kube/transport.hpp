#pragma once

#include "kube/client.hpp"
#include "kube/config.hpp"
#include "kube/credentials.hpp"
#include "kube/throttle.hpp"
#include "net/client.hpp"

#include <map>
#include <set>

namespace certkeeper::kube {

/// Sends requests with credentials, rate limiting and retries, logs warnings, and turns statuses into errors.
class Transport {
public:
  using Opened = Reply<std::unique_ptr<net::Exchange>>;

  Transport(async::Loop& loop, const Config& config, std::shared_ptr<CredentialSource> credentials,
            ClientOptions options);

  /// A successful response, with its body still to be read.
  Task<Opened> open(net::Request request, CallOptions options);
  /// The body of a successful response.
  Task<Reply<Json>> call(net::Request request, CallOptions options, std::vector<std::string> skipKeys = {},
                         ItemHandler onItem = {});

  [[nodiscard]] const net::Url& server() const { return server_; }

private:
  struct Call;
  /// A `Retry-After` that ends after the deadline of its call, and so delays later calls to the same path.
  struct Deferral {
    MonotonicTime until;
    ApiError error;
  };

  Task<Opened> attempt(Call& call);
  Task<bool> prepareRetry(Call& call, ApiError error);
  void logWarnings(const net::Response& response);

  async::Loop& loop_;
  net::Url server_;
  std::string origin_;
  net::Headers impersonation_;
  ClientOptions options_;
  std::shared_ptr<CredentialSource> credentials_;
  net::HttpClient http_;
  Throttle throttle_;
  /// By method and path.
  std::map<std::string, Deferral> deferrals_;
  std::set<std::size_t> loggedWarnings_;
};

[[nodiscard]] ApiError errorFrom(const net::Failure& failure, const net::Url& server);

} // namespace certkeeper::kube
