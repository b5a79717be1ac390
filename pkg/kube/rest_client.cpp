#include "base/text.hpp"
#include "kube/client.hpp"
#include "kube/decoder.hpp"
#include "kube/protocol.hpp"
#include "kube/transport.hpp"

namespace certkeeper::kube {
namespace {

/// A watch that outlasts its `timeoutSeconds` by this much is taken to be dead.
constexpr Duration watchGrace = 15s;

class HttpWatch final : public WatchStream {
public:
  HttpWatch(std::unique_ptr<net::Exchange> exchange, net::Url server, std::vector<std::string> skipKeys)
      : exchange_(std::move(exchange)), server_(std::move(server)), filter_(std::move(skipKeys)) {}

  Task<Reply<std::optional<WatchEvent>>> next() override {
    while (!ended_) {
      if (auto next = decoder_.next()) {
        auto& event = *next;
        if (!event) {
          co_return endWith(event.error());
        }
        co_return std::optional(std::move(*event));
      }
      const auto piece = co_await exchange_->read();
      if (ended_ || (piece && piece->empty())) {
        break;
      }
      if (!piece) {
        co_return endWith(errorFrom(piece.error(), server_));
      }
      decoder_.feed(filter_.feed(*piece));
    }
    co_return std::optional<WatchEvent>();
  }

  void cancel() override {
    ended_ = true;
    exchange_->cancel();
  }

private:
  ApiError endWith(ApiError error) {
    cancel();
    return error;
  }

  std::unique_ptr<net::Exchange> exchange_;
  net::Url server_;
  SubtreeFilter filter_;
  WatchDecoder decoder_;
  bool ended_ = false;
};

class RestClient final : public Client {
public:
  RestClient(async::Loop& loop, const Config& config, std::shared_ptr<CredentialSource> credentials,
             ClientOptions options)
      : loop_(loop), transport_(loop, config, std::move(credentials), std::move(options)) {}

  Task<Reply<Json>> get(ObjectRef ref, CallOptions options) override {
    return callOn(ref, getRequest(ref.path()), options);
  }

  Task<Reply<Json>> getPath(std::string path, CallOptions options) override {
    return transport_.call(getRequest(std::move(path)), options);
  }

  Task<Reply<Json>> list(Resource resource, ListOptions options) override {
    return transport_.call(listRequest(resource, options), options, options.skipKeys, options.onItem);
  }

  Task<Reply<std::unique_ptr<WatchStream>>> watch(Resource resource, WatchOptions options) override {
    const auto lifetime = 45s + std::chrono::floor<std::chrono::seconds>(16s * loop_.random());
    options.bypassRateLimit = true;
    auto exchange = co_await transport_.open(watchRequest(resource, options, lifetime), options);
    if (!exchange) {
      co_return exchange.error();
    }
    (*exchange)->expireAfter(lifetime + watchGrace);
    co_return std::make_unique<HttpWatch>(std::move(*exchange), transport_.server(), std::move(options.skipKeys));
  }

  Task<Reply<Json>> create(Resource resource, std::string ns, Json object, WriteOptions options) override {
    return transport_.call(createRequest(resource, ns, object, options), options);
  }

  Task<Reply<Json>> createNamed(ObjectRef ref, Json object, WriteOptions options) override {
    auto reply = co_await patch(ref, PatchType::Apply, creatingApply(ref, std::move(object)), options);
    if (reply || !reply.error().conflict()) {
      co_return reply;
    }
    ApiError exists(409, "AlreadyExists", ref.text() + " already exists");
    exists.mayHaveLanded = reply.error().mayHaveLanded;
    co_return exists;
  }

  Task<Reply<Json>> patch(ObjectRef ref, PatchType type, Json body, WriteOptions options) override {
    return callOn(ref, patchRequest(ref, type, body, options), options);
  }

  Task<Reply<Json>> remove(ObjectRef ref, RemoveOptions options) override {
    return callOn(ref, removeRequest(ref, options), options);
  }

private:
  /// An empty name, or `..`, would address a whole collection.
  Task<Reply<Json>> callOn(ObjectRef ref, net::Request request, CallOptions options) {
    if (!isPathSegment(ref.name) || (ref.resource.namespaced && !isPathSegment(ref.ns))) {
      co_return ApiError(400, "BadRequest", quote(ref.text()) + " has no valid name and namespace");
    }
    co_return co_await transport_.call(std::move(request), options);
  }

  async::Loop& loop_;
  Transport transport_;
};

} // namespace

Result<std::unique_ptr<Client>> connect(async::Loop& loop, Config config, ClientOptions options) {
  auto credentials = std::make_shared<CredentialSource>(loop, config);
  if (const auto loaded = credentials->reload(); !loaded) {
    return fail("{}: {}", config.origin, loaded.error().message);
  }
  return std::make_unique<RestClient>(loop, config, std::move(credentials), std::move(options));
}

} // namespace certkeeper::kube
