#include "controllers/probe/prober.hpp"

#include "base/log.hpp"
#include "controllers/probe/probe_results.hpp"
#include "kube/denial.hpp"
#include "reconcile/objects.hpp"
#include "runtime/manager.hpp"
#include "tlsprobe/service.hpp"

#include <algorithm>

namespace certkeeper::controllers {
namespace {

constexpr metrics::Family serverStale{"certkeeper_probe_server_stale",
                                      "1 if the server presents a stale or untrusted leaf."};

constexpr Duration probeTimeout = 5s;
/// Each server costs a handshake in each round, a stored chain and a metric.
constexpr std::size_t maxServers = 1000;
/// The first result can release a CA that a server still needs. So after a start, incomplete rounds are retried this
/// often before their result is used.
constexpr int roundsForFirstResult = 3;

bool sameViews(const std::vector<secrets::ServerView>& left, const std::vector<secrets::ServerView>& right) {
  return std::ranges::equal(left, right, [](const auto& one, const auto& other) {
    return one.name == other.name && one.chain == other.chain;
  });
}

} // namespace

class Prober::State : public std::enable_shared_from_this<State> {
public:
  State(runtime::Manager& manager, const secrets::Spec& spec, Duration interval, OnServers onServers, OnEvent onEvent,
        std::optional<tlsprobe::Endpoint> address)
      : manager_(manager), service_(kube::resources::service, spec.ns, spec.service), tlsSecret_(spec.tlsSecret),
        probeSetting_(spec.setting("probe", "probe")), address_(std::move(address)),
        host_(address_ ? address_->host : fmt::format("{}.{}.svc", spec.service, spec.ns)),
        timing_(ProbeTiming::of(spec, interval)), onServers_(std::move(onServers)), onEvent_(std::move(onEvent)),
        results_(timing_.grace),
        metrics_(manager.registry().collect([this](metrics::Scrape& scrape) { collect(scrape); })) {}

  void review(const secrets::Observation& observation, const rotation::Plan& plan) {
    auto expected = expectedCertificate(observation, plan, host_);
    const bool newLeaf = expected && (!expected_ || expected_->leaf != expected->leaf);
    expected_ = std::move(expected);
    rotating_ = plan.switchPending || plan.held;
    heldBy_ = observation.facts.tls.heldBy;
    std::vector<std::string> targets;
    std::ranges::transform(observation.facts.targets, std::back_inserter(targets), &rotation::Target::name);
    if (std::exchange(targets_, targets) != targets) {
      portKnownFor_.clear();
    }
    if (!std::exchange(started_, true)) {
      // Add jitter, since thousands of probers may start at once.
      probeWithin(std::chrono::duration_cast<Duration>(timing_.fastInterval * manager_.loop().random()));
    } else if (newLeaf || rotating_) {
      probeWithin(timing_.fastInterval);
    }
  }

  void stop() {
    stopped_ = true;
    timer_.reset();
    metrics_.reset();
  }

private:
  void probeWithin(Duration delay) {
    auto& loop = manager_.loop();
    const auto due = loop.monotonic() + delay;
    if (dueAt_ && *dueAt_ <= due) {
      return;
    }
    dueAt_ = due;
    timer_ = loop.after(delay, [this] {
      dueAt_.reset();
      if (!std::exchange(probing_, true)) {
        manager_.loop().spawn(round(shared_from_this()));
      }
    });
  }

  static Task<> round(std::shared_ptr<State> self) {
    const auto found = co_await self->findServers();
    if (self->stopped_) {
      co_return;
    }
    const auto endpoints = found ? *found : self->results_.endpoints();
    const auto handshakes = co_await tlsprobe::shakeHands(self->manager_.loop(), endpoints, self->host_, probeTimeout,
                                                          tlsprobe::Caller::Unknown);
    if (!self->stopped_) {
      self->recordOutcome(found ? "" : found.error().message, handshakes);
    }
  }

  Task<Result<std::vector<tlsprobe::Endpoint>>> findServers() {
    std::vector<tlsprobe::Endpoint> servers;
    if (address_) {
      servers.push_back(*address_);
    }
    if (address_ || service_.name.empty()) {
      co_return servers;
    }
    const auto service = co_await manager_.client().get(service_);
    if (!service && service.error().notFound()) {
      co_return servers;
    }
    if (!service) {
      co_return fail("{} {}", service_.text(), kube::explainUnreadable(service.error()));
    }
    if (portKnownFor_ != kube::resourceVersionOf(*service)) {
      const auto port = co_await findPort(*service);
      if (!port) {
        co_return port.error();
      }
      port_ = *port;
      portKnownFor_ = kube::resourceVersionOf(*service);
    }
    auto behind = co_await tlsprobe::serversBehind(manager_.client(), *service, port_);
    if (behind && behind->size() > maxServers) {
      co_return fail("{} has {} ready endpoints, and at most {} are probed: turn off {}", service_.text(),
                     behind->size(), maxServers, probeSetting_);
    }
    co_return behind;
  }

  /// If the Service has several ports, reads the targets to find the one that they call.
  Task<Result<std::uint16_t>> findPort(Json service) {
    Result<std::uint16_t> port = tlsprobe::defaultPortOf(service);
    const auto targets = tlsprobe::tcpPortsOf(service).size() == 1 ? std::vector<std::string>() : targets_;
    for (const auto& text : targets) {
      const auto name = targets::parseName(text, service_.ns);
      if (!name || !name->kind->callsServer) {
        continue;
      }
      const auto ref = name->ref();
      const auto target = co_await manager_.client().get(ref);
      if (target) {
        if (const auto called = tlsprobe::portsCalledBy(name->kind->read(*target), service_); !called.empty()) {
          co_return called.front();
        }
      } else if (!target.error().notFound()) {
        // A guess could find another server of the Pod, such as that of its metrics.
        port = fail("the port is unknown, since {} {}", ref.text(), kube::explainUnreadable(target.error()));
      }
    }
    co_return port;
  }

  void recordOutcome(const std::string& problem, const std::vector<tlsprobe::Handshake>& handshakes) {
    auto& loop = manager_.loop();
    for (const auto& fault : results_.record(handshakes, expected_, loop.now(), loop.monotonic())) {
      warn(fault);
    }
    const auto why =
        problem.empty() && handshakes.empty()
            ? fmt::format("{} does not exist, or has neither a ready endpoint nor a ClusterIP", service_.text())
            : problem;
    if (std::exchange(problem_, why) != why && !why.empty()) {
      warn({"ProbeFailed", "cannot find the servers to probe: " + why});
    }
    const bool complete =
        problem.empty() && std::ranges::none_of(handshakes, [](const auto& each) { return each.chain.empty(); });
    auto views = results_.views();
    if (!problem.empty() && views.empty()) {
      // Servers that cannot be listed may still be running, so those on record as needing the old CA keep it trusted.
      for (const auto& name : heldBy_) {
        views.push_back({name, {}});
      }
    }
    if (delivered_ ? !sameViews(*delivered_, views) : complete || ++incompleteRounds_ >= roundsForFirstResult) {
      delivered_ = views;
      onServers_(std::move(views));
    }
    probing_ = false;
    probeWithin(!delivered_ || rotating_ || results_.anyLoading() ? timing_.fastInterval : timing_.interval);
  }

  void warn(const ServerFault& fault) {
    if (const auto message = warnings_.admit(fault.message, manager_.loop().monotonic())) {
      log::warning(*message, {{"secret", service_.ns + '/' + tlsSecret_}, {"reason", fault.code}});
      onEvent_({.type = runtime::Event::Type::Warning, .reason = fault.code, .action = "Probe", .note = *message});
    }
  }

  void collect(metrics::Scrape& scrape) const {
    for (const auto& [name, server] : results_.servers()) {
      if (!server.chain.empty()) {
        scrape.gauge(serverStale, {{"name", tlsSecret_}, {"namespace", service_.ns}, {"pod", name}},
                     server.faulty() ? 1 : 0);
      }
    }
  }

  runtime::Manager& manager_;
  kube::ObjectRef service_;
  std::string tlsSecret_;
  std::string probeSetting_;
  std::optional<tlsprobe::Endpoint> address_;
  std::string host_;
  ProbeTiming timing_;
  OnServers onServers_;
  OnEvent onEvent_;

  std::optional<ExpectedCertificate> expected_;
  std::vector<std::string> targets_;
  bool rotating_ = false;
  /// The servers that the TLS Secret records as needing the old CA.
  std::vector<std::string> heldBy_;

  std::uint16_t port_ = 0;
  /// The resourceVersion of the Service for which `port_` was found.
  std::string portKnownFor_;
  ProbeResults results_;
  std::optional<std::vector<secrets::ServerView>> delivered_;
  int incompleteRounds_ = 0;
  std::string problem_;
  WarningBudget warnings_;

  bool started_ = false;
  bool probing_ = false;
  bool stopped_ = false;
  std::optional<MonotonicTime> dueAt_;
  async::Timer timer_;
  metrics::Registration metrics_;
};

Prober::Prober(runtime::Manager& manager, const secrets::Spec& spec, Duration interval, OnServers onServers,
               OnEvent onEvent, std::optional<tlsprobe::Endpoint> address)
    : state_(std::make_shared<State>(manager, spec, interval, std::move(onServers), std::move(onEvent),
                                     std::move(address))) {}

Prober::~Prober() { state_->stop(); }

void Prober::review(const secrets::Observation& observation, const rotation::Plan& plan) {
  state_->review(observation, plan);
}

} // namespace certkeeper::controllers
