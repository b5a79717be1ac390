#include "controllers/probe/probe_results.hpp"

#include "base/text.hpp"
#include "pki/verify.hpp"

#include <algorithm>

namespace certkeeper::controllers {
namespace {

/// A mounted Secret can lag by 90 s, and servers get twice that.
constexpr Duration mountGrace = 3min;
/// With a probe interval below this, the grace period shrinks to three intervals.
constexpr Duration shortInterval = 10s;
/// Events expire after an hour, so a lasting fault is reported again.
constexpr Duration repeatWarningAfter = 1h;

/// A leaf from another tool's CA still works while every target trusts that CA.
bool inEveryBundle(const rotation::Observed& facts, const rotation::Fingerprint& root) {
  bool found = false;
  for (const auto& target : facts.targets) {
    for (const auto& field : target.fields) {
      found = std::ranges::count(field.cas, root, &rotation::TrustedCa::id) > 0;
      if (!found) {
        return false;
      }
    }
  }
  return found;
}

std::optional<ServerFault> checkChain(ProbeResult& server, const ExpectedCertificate& expected, Duration grace,
                                      WallTime time, MonotonicTime now) {
  using enum ProbeResult::Verdict;
  const auto& leaf = server.chain.front();
  if (leaf == expected.leaf) {
    server.verdict = Current;
    server.staleSince.reset();
    return std::nullopt;
  }
  server.staleSince = server.staleSince.value_or(now);
  if (const auto verified = pki::verifyServer(server.chain, expected.roots, expected.host, time); !verified) {
    server.verdict = Untrusted;
    return ServerFault{
        "ServerUntrusted",
        fmt::format("{} presents a certificate that its callers refuse: {}; make the server load the TLS Secret",
                    server.endpoint.text(), verified.error().message)};
  }
  server.verdict = now - *server.staleSince < grace ? Loading : Stale;
  if (server.verdict == Loading) {
    return std::nullopt;
  }
  return ServerFault{"ServerStale",
                     fmt::format("{} still presents an old certificate, which expires at {}: reload or restart it",
                                 server.endpoint.text(), formatTime(leaf.notAfter()))};
}

std::optional<ServerFault> checkUnreachable(ProbeResult& server, const std::string& cause, Duration grace,
                                            MonotonicTime now) {
  server.unreachableSince = server.unreachableSince.value_or(now);
  if (now - *server.unreachableSince < grace) {
    return std::nullopt;
  }
  return ServerFault{"ServerUnreachable", fmt::format("the TLS handshake with {} failed: {}; check that the server is "
                                                      "running, and that no NetworkPolicy blocks certkeeper",
                                                      server.endpoint.text(), cause)};
}

} // namespace

ProbeTiming ProbeTiming::of(const secrets::Spec& spec, Duration interval) {
  const auto fastInterval = std::clamp<Duration>(std::min(interval / 4, spec.renewBefore / 8), 100ms, 5s);
  return {.interval = interval,
          .fastInterval = std::min(interval, fastInterval),
          .grace = std::min(interval < shortInterval ? 3 * interval : mountGrace, spec.renewBefore / 2)};
}

std::optional<ExpectedCertificate> expectedCertificate(const secrets::Observation& observation,
                                                       const rotation::Plan& plan, std::string host) {
  if (!plan.usable) {
    return std::nullopt;
  }
  ExpectedCertificate expected{observation.leaf.chain.front(), {}, std::move(host)};
  for (const auto& [id, root] : observation.roots) {
    if (std::ranges::count(plan.bundle, id) > 0 || inEveryBundle(observation.facts, id)) {
      expected.roots.push_back(root);
    }
  }
  return expected;
}

std::optional<std::string> WarningBudget::admit(const std::string& message, MonotonicTime now) {
  if (now >= periodEnd_) {
    periodEnd_ = now + 10min;
    left_ = 20;
  }
  if (left_ == 0) {
    return std::nullopt;
  }
  return shorten(message, 800) +
         (--left_ == 0 ? ". Further warnings of this probe are dropped for up to 10 minutes" : "");
}

std::vector<ServerFault> ProbeResults::record(const std::vector<tlsprobe::Handshake>& handshakes,
                                              const std::optional<ExpectedCertificate>& expected, WallTime time,
                                              MonotonicTime now) {
  std::vector<ServerFault> newFaults;
  auto before = std::exchange(servers_, {});
  for (const auto& handshake : handshakes) {
    const auto name = handshake.endpoint.pod.empty() ? handshake.endpoint.text() : handshake.endpoint.pod;
    auto& server = servers_.try_emplace(name, std::move(before[name])).first->second;
    server.endpoint = handshake.endpoint;
    const bool answered = !handshake.chain.empty();
    if (answered) {
      server.unreachableSince.reset();
      if (std::exchange(server.chain, handshake.chain) != handshake.chain) {
        server.staleSince.reset();
      }
    }
    if (!expected) {
      continue;
    }
    auto fault = answered ? checkChain(server, *expected, grace_, time, now)
                          : checkUnreachable(server, handshake.cause, grace_, now);
    if (fault && (fault->code != server.reportedCode || now >= server.reportedAt + repeatWarningAfter)) {
      server.reportedCode = fault->code;
      server.reportedAt = now;
      newFaults.push_back(std::move(*fault));
    } else if (!fault && answered) {
      server.reportedCode.clear();
    }
  }
  return newFaults;
}

std::vector<tlsprobe::Endpoint> ProbeResults::endpoints() const {
  std::vector<tlsprobe::Endpoint> endpoints;
  endpoints.reserve(servers_.size());
  for (const auto& [name, server] : servers_) {
    endpoints.push_back(server.endpoint);
  }
  return endpoints;
}

std::vector<secrets::ServerView> ProbeResults::views() const {
  std::vector<secrets::ServerView> views;
  views.reserve(servers_.size());
  for (const auto& [name, server] : servers_) {
    views.push_back({name, server.chain});
  }
  return views;
}

bool ProbeResults::anyLoading() const {
  return std::ranges::any_of(servers_, [](const auto& entry) {
    return entry.second.verdict == ProbeResult::Verdict::Loading && !entry.second.unreachableSince;
  });
}

} // namespace certkeeper::controllers
