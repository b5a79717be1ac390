#include "controllers/probe/probe_results.hpp"

#include "pki/verify.hpp"

#include <algorithm>

namespace certkeeper::controllers {
namespace {

/// Twice what a mounted Secret may lag.
constexpr Duration mountGrace = 3min;
/// An interval below this asks for quick answers, so the grace shrinks with it.
constexpr Duration shortInterval = 10s;
/// Events expire after an hour.
constexpr Duration retellAfter = 1h;

/// A CA of another tool works for as long as every target keeps it.
bool inEverySlot(const rotation::Observed& facts, const rotation::Fingerprint& root) {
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

std::optional<ServerFault> judgeChain(ProbeResult& server, const Expectation& expected, Duration grace, WallTime time,
                                      MonotonicTime now) {
  using enum ProbeResult::Verdict;
  const auto& leaf = server.chain.front();
  if (leaf == expected.leaf) {
    server.verdict = Current;
    server.behindSince.reset();
    return std::nullopt;
  }
  server.behindSince = server.behindSince.value_or(now);
  if (const auto verified = pki::verifyServer(server.chain, expected.roots, expected.host, time); !verified) {
    server.verdict = Untrusted;
    return ServerFault{"ServerUntrusted",
                       fmt::format("{} presents a certificate that its callers refuse: {}; have it load the TLS Secret",
                                   server.endpoint.text(), verified.error().message)};
  }
  server.verdict = now - *server.behindSince < grace ? Loading : Stale;
  if (server.verdict == Loading) {
    return std::nullopt;
  }
  return ServerFault{"ServerStale",
                     fmt::format("{} still presents an old certificate, which expires at {}: reload or restart it",
                                 server.endpoint.text(), formatTime(leaf.notAfter()))};
}

std::optional<ServerFault> judgeSilence(ProbeResult& server, const std::string& cause, Duration grace,
                                        MonotonicTime now) {
  server.silentSince = server.silentSince.value_or(now);
  if (now - *server.silentSince < grace) {
    return std::nullopt;
  }
  return ServerFault{"ServerUnreachable",
                     fmt::format("cannot shake hands with {}: {}; check that it runs, and that no NetworkPolicy keeps "
                                 "certkeeper from it",
                                 server.endpoint.text(), cause)};
}

} // namespace

ProbePace ProbePace::of(const secrets::Spec& spec, Duration interval) {
  const auto hurried = std::clamp<Duration>(std::min(interval / 4, spec.renewBefore / 8), 100ms, 5s);
  return {.usual = interval,
          .hurried = std::min(interval, hurried),
          .grace = std::min(interval < shortInterval ? 3 * interval : mountGrace, spec.renewBefore / 2)};
}

std::optional<Expectation> expectationOf(const secrets::Observation& observation, const rotation::Plan& plan,
                                         std::string host) {
  if (!plan.usable) {
    return std::nullopt;
  }
  Expectation expected{observation.leaf.chain.front(), {}, std::move(host)};
  for (const auto& [id, root] : observation.roots) {
    if (std::ranges::count(plan.bundle, id) > 0 || inEverySlot(observation.facts, id)) {
      expected.roots.push_back(root);
    }
  }
  return expected;
}

std::vector<ServerFault> ProbeResults::record(const std::vector<tlsprobe::Handshake>& handshakes,
                                              const std::optional<Expectation>& expected, WallTime time,
                                              MonotonicTime now) {
  std::vector<ServerFault> news;
  auto before = std::exchange(servers_, {});
  for (const auto& handshake : handshakes) {
    const auto name = handshake.endpoint.pod.empty() ? handshake.endpoint.text() : handshake.endpoint.pod;
    auto& server = servers_.try_emplace(name, std::move(before[name])).first->second;
    server.endpoint = handshake.endpoint;
    const bool answered = !handshake.chain.empty();
    if (answered) {
      server.silentSince.reset();
      if (std::exchange(server.chain, handshake.chain) != handshake.chain) {
        server.behindSince.reset();
      }
    }
    if (!expected) {
      continue;
    }
    auto fault = answered ? judgeChain(server, *expected, grace_, time, now)
                          : judgeSilence(server, handshake.cause, grace_, now);
    if (fault && (fault->code != server.told || now >= server.toldAt + retellAfter)) {
      server.told = fault->code;
      server.toldAt = now;
      news.push_back(std::move(*fault));
    } else if (!fault && answered) {
      server.told.clear();
    }
  }
  return news;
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
    return entry.second.verdict == ProbeResult::Verdict::Loading && !entry.second.silentSince;
  });
}

} // namespace certkeeper::controllers
