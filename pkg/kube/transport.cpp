#include "kube/transport.hpp"

#include "base/log.hpp"
#include "base/text.hpp"
#include "kube/decoder.hpp"
#include "kube/protocol.hpp"

namespace certkeeper::kube {
namespace {

constexpr int maxRetries = 10;
constexpr std::size_t maxErrorBytes = std::size_t{1} << 20U;
constexpr std::size_t maxRememberedWarnings = 256;

Task<net::Outcome<std::string>> readFiltered(net::Exchange& exchange, std::vector<std::string> skipKeys,
                                             ItemHandler onItem) {
  SubtreeFilter filter(std::move(skipKeys));
  ListDecoder items(onItem);
  std::string text;
  while (true) {
    const auto piece = co_await exchange.read();
    if (!piece) {
      co_return piece.error();
    }
    if (piece->empty()) {
      co_return text;
    }
    const auto kept = onItem ? items.feed(filter.feed(*piece)) : filter.feed(*piece);
    if (!kept) {
      co_return net::Failure{net::Failure::Kind::Malformed, "an item of the list is " + kept.error().message};
    }
    if (text.size() + kept->size() > maxReplyBytes) {
      co_return net::Failure{net::Failure::Kind::Malformed,
                             fmt::format("the answer is over the limit of {} MiB", maxReplyBytes >> 20U)};
    }
    text += *kept;
  }
}

} // namespace

/// One call, across its attempts.
struct Transport::Call {
  net::Request request;
  CallOptions options;
  MonotonicTime deadline;
  Credentials credentials;
  /// Set if the last attempt is worth repeating as it was.
  std::optional<Duration> retryDelay;
  bool reauthenticated = false;
  bool mayHaveLanded = false;
};

ApiError errorFrom(const net::Failure& failure, const net::Url& server) {
  const auto text = fmt::format("API server {}: {}", server.text(), failure.message);
  switch (failure.kind) {
  case net::Failure::Kind::Untrusted:
    return {ApiError::Kind::Untrusted, text + "; check the cluster's certificate-authority and tls-server-name"};
  case net::Failure::Kind::Malformed: return {ApiError::Kind::BadReply, text};
  default: return {ApiError::Kind::Transport, text};
  }
}

Transport::Transport(async::Loop& loop, const Config& config, std::shared_ptr<CredentialSource> credentials,
                     ClientOptions options)
    : loop_(loop), server_(config.server), origin_(config.origin), impersonation_(config.user.impersonation),
      options_(std::move(options)), credentials_(std::move(credentials)),
      http_(loop, {config.server, config.proxy, config.tlsServerName}), throttle_(options_.qps, options_.burst) {}

void Transport::logWarnings(const net::Response& response) {
  for (const auto& warning : warningsOf(response)) {
    if (loggedWarnings_.size() > maxRememberedWarnings) {
      loggedWarnings_.clear();
    }
    if (loggedWarnings_.insert(std::hash<std::string>()(warning)).second) {
      log::warning("the API server warns: " + warning);
    }
  }
}

Task<Transport::Opened> Transport::attempt(Call& call) {
  call.retryDelay.reset();
  const auto route = call.request.method + call.request.target.substr(0, call.request.target.find('?'));
  std::erase_if(deferrals_, [this](const auto& each) { return each.second.until <= loop_.monotonic(); });
  if (const auto deferral = deferrals_.find(route); deferral != deferrals_.end()) {
    call.retryDelay = deferral->second.until - loop_.monotonic();
    co_return deferral->second.error;
  }
  const auto turn = call.options.bypassRateLimit
                        ? std::optional(0ms)
                        : throttle_.reserve(loop_.monotonic(), call.deadline - loop_.monotonic());
  if (!turn) {
    co_return ApiError(ApiError::Kind::Transport,
                       "too many requests are waiting for the client's rate limit; raise --kube-api-qps");
  }
  if (*turn > 0ms) {
    co_await loop_.sleep(*turn);
  }

  auto request = call.request;
  if (!call.credentials.authorization.empty()) {
    request.headers.emplace_back("Authorization", call.credentials.authorization);
  }
  auto exchange = co_await http_.send(std::move(request), call.deadline - loop_.monotonic());
  const auto status = exchange ? std::to_string((*exchange)->head().status) : "<error>";
  log::debug("called the API server",
             {{"method", call.request.method}, {"path", call.request.target}, {"status", status}});
  if (options_.onResponse) {
    options_.onResponse(status, call.request.method, server_.authority());
  }
  if (!exchange) {
    const auto failure = exchange.error();
    call.mayHaveLanded = call.mayHaveLanded || failure.sent;
    if (failure.kind == net::Failure::Kind::Broken && call.request.method == "GET") {
      call.retryDelay = 1s;
    }
    co_return errorFrom(failure, server_);
  }

  const auto& head = (*exchange)->head();
  logWarnings(head);
  call.mayHaveLanded = call.mayHaveLanded || (*exchange)->replayed() || head.status >= 500;
  if (head.ok()) {
    co_return std::move(*exchange);
  }
  call.retryDelay = retryAfter(head);
  const auto body = co_await (*exchange)->readAll(maxErrorBytes);
  const auto error = ApiError::fromResponse(head.status, body ? *body : "");
  if (const auto until = loop_.monotonic() + call.retryDelay.value_or(0ms); call.retryDelay && until >= call.deadline) {
    deferrals_[route] = {until, error};
  }
  co_return error;
}

Task<bool> Transport::prepareRetry(Call& call, ApiError error) {
  if (error.unauthorized() && !std::exchange(call.reauthenticated, true)) {
    credentials_->reject(call.credentials);
    const auto newer = co_await credentials_->current(call.deadline - loop_.monotonic());
    if (!newer || *newer == call.credentials) {
      co_return false;
    }
    call.credentials = *newer;
    http_.useTls(newer->tls);
    co_return true;
  }
  if (!call.retryDelay || loop_.monotonic() + *call.retryDelay >= call.deadline) {
    co_return false;
  }
  co_await loop_.sleep(*call.retryDelay);
  co_return true;
}

Task<Transport::Opened> Transport::open(net::Request request, CallOptions options) {
  const auto credentials = co_await credentials_->current(options.timeout);
  if (!credentials) {
    co_return ApiError(ApiError::Kind::Credentials, fmt::format("{}: {}", origin_, credentials.error().message));
  }
  http_.useTls(credentials->tls);
  request.target.insert(0, server_.path);
  request.headers.emplace_back("User-Agent", options_.userAgent);
  request.headers.insert(request.headers.end(), impersonation_.begin(), impersonation_.end());

  Call call{std::move(request), options, loop_.monotonic() + options.timeout, *credentials};
  auto opened = co_await attempt(call);
  for (int retries = 0; !opened && retries < maxRetries; ++retries) {
    if (const bool again = co_await prepareRetry(call, opened.error()); !again) {
      break;
    }
    opened = co_await attempt(call);
  }
  if (opened) {
    co_return opened;
  }
  auto error = opened.error();
  error.mayHaveLanded = call.mayHaveLanded && call.request.method != "GET";
  if (error.unauthorized()) {
    error.message = fmt::format("API server {} does not accept the credentials of {} ({}); renew them, or log in again",
                                server_.text(), origin_, error.message);
  }
  co_return error;
}

Task<Reply<Json>> Transport::call(net::Request request, CallOptions options, std::vector<std::string> skipKeys,
                                  ItemHandler onItem) {
  const bool writes = request.method != "GET";
  const auto exchange = co_await open(std::move(request), options);
  if (!exchange) {
    co_return exchange.error();
  }
  const auto text = co_await readFiltered(**exchange, std::move(skipKeys), std::move(onItem));
  auto body = text ? parseReply(*text) : Json();
  if (body && body->is_object()) {
    co_return std::move(*body);
  }
  const net::Failure unreadable{net::Failure::Kind::Malformed,
                                "the answer is " + (body ? "not a JSON object" : body.error().message)};
  auto error = errorFrom(text ? unreadable : text.error(), server_);
  error.mayHaveLanded = writes;
  co_return error;
}

} // namespace certkeeper::kube
