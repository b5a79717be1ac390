#include "runtime/manager.hpp"

#include "base/log.hpp"
#include "kube/config.hpp"
#include "runtime/health.hpp"
#include "runtime/owner.hpp"

#include <algorithm>

namespace certkeeper::runtime {
namespace {

constexpr metrics::Family restRequests{"rest_client_requests_total",
                                       "Requests to the API server, by status code, method and host."};

/// Every write is safe to abandon, so shutdown waits only briefly for calls in progress.
constexpr Duration drainLimit = 4s;
constexpr Duration flushLimit = 1s;

} // namespace

Manager::Manager(async::Loop& loop) : loop_(loop), progress_(loop) {}

Manager::~Manager() {
  while (!controllers_.empty()) {
    controllers_.pop_back();
  }
}

Result<std::unique_ptr<Manager>> Manager::start(async::Loop& loop, kube::Config config, ManagerOptions options) {
  auto manager = std::make_unique<Manager>(loop);
  auto* self = manager.get();
  options.client.onResponse = [self](std::string_view code, std::string_view method, std::string_view host) {
    self->registry_.counter(restRequests, {{"code", code}, {"host", host}, {"method", method}}).increment();
  };
  auto client = kube::connect(loop, std::move(config), std::move(options.client));
  if (!client) {
    return client.error();
  }
  self->client_ = std::move(*client);

  if (!options.listen.empty()) {
    HealthChecks checks{.alive = [self] { return std::ranges::all_of(self->controllers_, &Controller::alive); },
                        .ready = [self] { return self->ready(); }};
    auto server = serveHealth(loop, options.listen, std::move(checks), self->registry_);
    if (!server) {
      return fail("--listen: {}", server.error().message);
    }
    self->health_ = std::move(*server);
  }
  self->events_ = std::make_unique<EventRecorder>(loop, *self->client_,
                                                  options.election ? options.election->identity : uniqueIdentity());
  if (options.election) {
    self->elector_ = std::make_unique<LeaderElector>(loop, *self->client_, self->registry_, *options.election, [self] {
      std::ranges::for_each(self->controllers_, &Controller::leadershipChanged);
    });
    if (!options.ownerRole.empty()) {
      self->add<LeaseOwnerWriter>(*options.election, options.ownerRole);
    }
  }
  loop.onTermination([self] {
    self->stopRequested_ = true;
    self->progress_.notifyAll();
  });
  return manager;
}

bool Manager::ready() const {
  return std::ranges::all_of(controllers_, &Controller::ready) &&
         !(std::ranges::any_of(controllers_, &Controller::needsWatches) && watches_.stale());
}

Task<> Manager::serve() {
  while (!stopRequested_) {
    co_await progress_.wait();
  }
  log::info("stopping");
  co_await shutDown();
}

Task<> Manager::shutDown() {
  stopRequested_ = true;
  const auto deadline = loop_.monotonic() + drainLimit;
  for (auto index = controllers_.size(); index > 0; --index) {
    co_await controllers_[index - 1]->stop(std::max(deadline - loop_.monotonic(), 0ms));
  }
  if (elector_) {
    co_await elector_->release();
  }
  co_await events_->flush(flushLimit);
}

} // namespace certkeeper::runtime
