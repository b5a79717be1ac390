#include "controllers/single/single_certificate.hpp"

#include "base/log.hpp"
#include "base/text.hpp"

#include <algorithm>

namespace certkeeper::controllers {

SingleCertificate::SingleCertificate(runtime::Manager& manager, SingleOptions options)
    : manager_(manager), objects_(manager, options.spec, [this] { wake(); }), state_(options.spec),
      key_(runtime::objectKey(options.spec.ns, options.spec.tlsSecret)),
      sidecar_(manager, options.spec, std::move(options.delivery),
               [this](const Error& problem) {
                 record({.type = runtime::Event::Type::Warning,
                         .reason = "DeliveryFailed",
                         .action = "Deliver",
                         .note = problem.message});
               }),
      awaitTargets_(options.awaitTargets),
      queue_(manager.loop(), manager.registry(), {.name = "certificate", .baseDelay = 50ms, .maxDelay = 15s}),
      workers_(manager.loop(), queue_, 1, [this](const std::string&) { return reconcile(); }),
      resync_(manager.loop(), options.resync, [this] { wake(); }),
      metrics_(manager.registry().collect([this](metrics::Scrape& scrape) { state_.scrape(scrape); })) {
  if (!options.spec.probe) {
    servers_.emplace();
  }
  if (options.refreshMounts) {
    mounts_.emplace(manager.loop(), manager.client(), manager.registry(), 1);
  }
  // No event will come for Secrets that do not exist.
  wake();
}

Task<> SingleCertificate::stop(Duration limit) {
  const auto deadline = manager_.loop().monotonic() + limit;
  co_await workers_.drain(limit);
  if (mounts_) {
    co_await mounts_->flush(deadline - manager_.loop().monotonic());
  }
}

void SingleCertificate::wake() { queue_.add(key_); }

void SingleCertificate::setServers(std::vector<secrets::ServerView> servers) {
  servers_ = std::move(servers);
  wake();
}

void SingleCertificate::record(runtime::Event event) {
  event.regarding = reconcile::secretRef(state_.spec(), state_.spec().tlsSecret);
  const auto stored = objects_.secret(event.regarding).value;
  event.uid = stored ? stored->uid : "";
  manager_.events().record(std::move(event));
}

std::string SingleCertificate::awaited() const {
  if (auto unloaded = objects_.whyNotLoaded(); !unloaded.empty()) {
    return unloaded;
  }
  return awaitTargets_ && !missingTargets_.empty()
             ? fmt::format("{} does not exist: create it, or correct --inject", join(missingTargets_))
             : "";
}

void SingleCertificate::noteMissingTargets() {
  std::vector<std::string> missing;
  for (const auto& name : objects_.targets()) {
    if (const auto cached = objects_.target(name); !cached.value && cached.unreadable.empty()) {
      missing.push_back(name.text());
      if (std::ranges::count(missingTargets_, name.text()) == 0) {
        log::warning(awaitTargets_ ? "waiting for a target that does not exist"
                                   : "an --inject target does not exist; it will get the CA bundle when it is created",
                     {{"target", name.text()}});
      }
    }
  }
  missingTargets_ = std::move(missing);
}

Task<runtime::Outcome> SingleCertificate::reconcile() {
  auto outcome = runtime::Outcome::done();
  if (objects_.whyNotLoaded().empty()) {
    noteMissingTargets();
  }
  if (awaited().empty()) {
    reconciling_ = true;
    auto context = reconcile::contextOf(manager_, objects_);
    context.intent.goal = awaitTargets_ ? rotation::Intent::Goal::AwaitTargets : rotation::Intent::Goal::Maintain;
    context.surroundings = {.servers = servers_, .deliveredUntil = sidecar_.deliveredUntil()};
    context.onPlan = std::bind_front(&SingleCertificate::review, this);
    context.onEvent = [this](runtime::Event event, bool) { record(std::move(event)); };
    outcome = co_await state_.reconcile(std::move(context));
    reconciling_ = false;
  }
  manager_.progress().notifyAll();
  co_return outcome;
}

void SingleCertificate::review(const secrets::Observation& observation, const rotation::Plan& plan) {
  awaitTargets_ = awaitTargets_ &&
                  std::ranges::any_of(observation.facts.targets, [](const auto& each) { return each.fields.empty(); });
  usable_ = plan.usable;
  sidecar_.review(observation, plan);
  refreshMounts(plan);
  for (const auto& listener : listeners_) {
    listener(observation, plan);
  }
}

void SingleCertificate::refreshMounts(const rotation::Plan& plan) {
  const auto& spec = state_.spec();
  const auto stored = objects_.secret(reconcile::secretRef(spec, spec.tlsSecret)).value;
  if (mounts_ && stored && manager_.leads()) {
    mounts_->review(lastRefresh_, spec, stored->content, plan, std::bind_front(&SingleCertificate::record, this));
  } else {
    lastRefresh_.reset();
  }
}

} // namespace certkeeper::controllers
