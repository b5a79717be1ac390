#include "controllers/single/single_certificate.hpp"

#include "base/log.hpp"
#include "base/text.hpp"

#include <algorithm>

namespace certkeeper::controllers {

SingleCertificate::SingleCertificate(runtime::Manager& manager, SingleOptions options)
    : NamedObjects(manager, options.spec, [this] { wake(); }), manager_(manager), state_(options.spec),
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
  // No event will come for Secrets that do not exist.
  wake();
}

void SingleCertificate::wake() { queue_.add(key_); }

void SingleCertificate::setServers(std::vector<secrets::ServerView> servers) {
  servers_ = std::move(servers);
  wake();
}

void SingleCertificate::record(runtime::Event event, bool /*firstIssue*/) {
  event.regarding = reconcile::secretRef(state_.spec(), state_.spec().tlsSecret);
  const auto stored = secret(event.regarding).value;
  event.uid = stored ? stored->uid : "";
  manager_.events().record(std::move(event));
}

std::string SingleCertificate::awaited() const {
  if (auto unloaded = whyNotLoaded(); !unloaded.empty()) {
    return unloaded;
  }
  return awaitTargets_ && !missingTargets_.empty()
             ? fmt::format("{} does not exist: create it, or correct --inject", join(missingTargets_))
             : "";
}

void SingleCertificate::noteMissingTargets() {
  std::vector<std::string> missing;
  for (const auto& name : targets()) {
    if (const auto cached = target(name); !cached.value && cached.unreadable.empty()) {
      missing.push_back(name.text());
      if (std::ranges::count(missingTargets_, name.text()) == 0) {
        log::warning(awaitTargets_ ? "waiting for a target that does not exist"
                                   : "a target does not exist; it gets the bundle when it does",
                     {{"target", name.text()}});
      }
    }
  }
  missingTargets_ = std::move(missing);
}

Task<runtime::Outcome> SingleCertificate::reconcile() {
  auto outcome = runtime::Outcome::done();
  if (whyNotLoaded().empty()) {
    noteMissingTargets();
  }
  if (awaited().empty()) {
    passing_ = true;
    outcome = co_await state_.reconcile(manager_, *this);
    passing_ = false;
  }
  manager_.progress().notifyAll();
  co_return outcome;
}

void SingleCertificate::complete(secrets::Snapshot& snapshot) const {
  snapshot.servers = servers_;
  snapshot.deliveredUntil = sidecar_.deliveredUntil();
}

void SingleCertificate::review(const secrets::Observation& observation, rotation::Plan& plan) {
  awaitTargets_ = awaitTargets_ &&
                  std::ranges::any_of(observation.facts.targets, [](const auto& each) { return each.fields.empty(); });
  if (awaitTargets_ && plan.step) {
    plan.step.reset();
    plan.blocked = true;
  }
  usable_ = plan.usable;
  sidecar_.review(observation, plan);
  for (const auto& listener : listeners_) {
    listener(observation, plan);
  }
}

} // namespace certkeeper::controllers
