#include "cli/status/rotate.hpp"

#include "base/log.hpp"
#include "base/text.hpp"
#include "cli/status/checks.hpp"
#include "cli/status/progress.hpp"
#include "cli/status/servers.hpp"

#include <algorithm>
#include <random>
#include <set>

namespace certkeeper::status {
namespace {

/// A running controller picks a request up in milliseconds, so a longer wait gets a warning.
constexpr Duration pickUpTime = 5s;
constexpr Duration quickPoll = 200ms;
constexpr Duration slowPoll = 2s;
constexpr Duration longestRest = 10s;
constexpr int annotateAttempts = 5;

constexpr auto pendingAdvice =
    "check that its controller runs (`certkeeper run` or `operator`); the request stays, and "
    "the next `run` or `ensure` honours it";

std::string newToken(WallTime now) { return fmt::format("{}-{:08x}", formatTime(now), std::random_device()()); }

Task<Result<Inspection>> inspectAgain(async::Loop& loop, kube::Client& client, Query query, bool withMembers) {
  Reader reader(client, loop.now());
  auto reading = withMembers ? inspectWithMembers(loop, reader, query) : inspect(loop, reader, query);
  auto inspection = co_await std::move(reading);
  co_return inspection;
}

/// A new request replaces a pending one, so it inherits that one's `--force` and `--retire-after`.
rotation::Request withPending(rotation::Request request, const Inspection& inspection) {
  for (const auto& other : inspection.observation.facts.requests) {
    if (other.kind == request.kind && !inspection.plan.memory.history.requests.contains(other.id)) {
      request.force |= other.force;
      if (other.retireAfter) {
        request.retireAfter = std::min(*other.retireAfter, request.retireAfter.value_or(Duration::max()));
      }
    }
  }
  return request;
}

/// Returns the kind of request to make, or why the controller would refuse it.
Task<Result<rotation::Request::Kind>> checkRequest(async::Loop& loop, kube::Client& client,
                                                   const RotateOptions& options, const Result<Inspection>& inspection) {
  auto kind = inspection ? kindFor(*inspection, options.request) : inspection.error();
  if (!kind) {
    co_return kind;
  }
  auto possible = checkRotatable(*inspection, *kind);
  if (!possible && inspection->observation.facts.ca.owner == rotation::Owner::OtherCertificate) {
    // The members tell who the owner is, and how many a new CA would concern.
    const auto shared = co_await inspectAgain(loop, client, options.query, true);
    possible = shared ? checkRotatable(*shared, *kind) : possible;
  }
  if (!possible) {
    co_return possible.error();
  }
  co_return kind;
}

/// Writes the request to the TLS Secret, fills in its `id`, and returns the Secret.
Task<Result<kube::ObjectRef>> annotate(async::Loop& loop, kube::Client& client, RotateOptions& options) {
  std::string token;
  bool mayHaveLanded = false;
  for (int attempt = 1;; ++attempt) {
    const auto inspection = co_await inspectAgain(loop, client, options.query, false);
    const auto possible = co_await checkRequest(loop, client, options, inspection);
    if (!possible) {
      co_return possible.error();
    }
    const auto kind = options.request.kind = *possible;
    const auto& spec = inspection->config.spec;
    const auto ref = reconcile::secretRef(spec, spec.tlsSecret);
    // A write that may have been stored is retried with the same token, so that it causes only one rotation.
    if (!mayHaveLanded) {
      options.request = withPending(options.request, *inspection);
      token = secrets::tokenFor(options.request, newToken(loop.now()));
      options.request.id = secrets::requestId(kind, token);
    }
    Json patch;
    patch["metadata"]["resourceVersion"] = inspection->view.tls.version();
    patch["metadata"]["annotations"]
         [kind == rotation::Request::Kind::Ca ? secrets::rotateCaAnnotation : secrets::rotateLeafAnnotation] = token;
    const auto reply = co_await client.patch(ref, kube::PatchType::Merge, patch);
    if (reply) {
      co_return ref;
    }
    if ((!reply.error().conflict() && !reply.error().mayHaveLanded) || attempt == annotateAttempts) {
      co_return fail("cannot annotate {}: {}", ref.text(), reply.error().message);
    }
    mayHaveLanded |= reply.error().mayHaveLanded;
  }
}

std::string lineFor(const Progress& progress, WallTime now) {
  if (!progress.until) {
    return progress.text;
  }
  return fmt::format("{} (about {})", progress.text,
                     formatRoughly(std::chrono::ceil<std::chrono::seconds>(*progress.until - now)));
}

/// Runs the checks of `status`, so that the user learns of anything that the new certificate will not reach.
/// Returns whether other certificates must follow.
Task<bool> reportChecks(async::Loop& loop, kube::Client& client, const RotateOptions& options) {
  Reader reader(client, loop.now());
  const auto inspection = co_await inspectFully(loop, reader, options.query);
  if (!inspection) {
    options.print("not checked: the targets and other callers: " + inspection.error().message);
    co_return false;
  }
  Checks checks;
  checkTargets(*inspection, checks);
  const bool reachesMembers = concernsMembers(*inspection, options.request);
  if (reachesMembers) {
    std::ranges::copy(inspection->sharing.notChecked, std::back_inserter(checks.skipped));
  }
  if (!checks.skipped.empty()) {
    options.print("not checked: " + join(checks.skipped, "; "));
  }
  checkController(*inspection, checks);
  for (const auto& notice : checks.notices) {
    if (notice.severity > rotation::Notice::Severity::Info) {
      log::warning(notice.message, {{"reason", notice.code}});
    }
  }
  const auto& [spec, request] = std::tie(inspection->config.spec, options.request);
  const bool retiresEarly = request.kind == rotation::Request::Kind::Ca && (request.retireAfter || spec.retireAfter);
  if (retiresEarly && !spec.probe && !(options.wait && request.retireAfter)) {
    log::warning("the old CA will retire early, and the servers are not checked: calls will fail to any that has not "
                 "loaded the new leaf by then",
                 {{"reason", "ServersNotChecked"}});
  }
  co_return reachesMembers && inspection->sharing.ca != nullptr;
}

/// Reports what may still make calls fail once the controller has done its part.
Task<Result<>> finish(async::Loop& loop, kube::Client& client, const RotateOptions& options,
                      const Inspection& inspection) {
  const auto& targets = inspection.observation.facts.targets;
  for (std::size_t index = 0; index < targets.size(); ++index) {
    if (const auto& target = targets[index]; !target.foreign() && !inspection.plan.targets[index].trustsLeaf) {
      log::warning(target.defect.empty() ? target.name + " does not trust the new leaf" : target.defect);
    }
  }
  if (!options.wait || !options.request.retireAfter) {
    co_return Result<>();
  }
  auto servers = co_await checkServers(loop, client, inspection);
  if (inspection.sharing.ca) {
    servers.unchecked.insert(servers.unchecked.begin(), "the Pods of the other certificates that share the CA");
  }
  if (!servers.unchecked.empty()) {
    log::warning("not every server could be checked, and calls fail to any that has not loaded the new leaf: " +
                     shorten(join(servers.unchecked, "; "), 600),
                 {{"reason", "ServersNotChecked"}});
  }
  if (servers.refused.empty()) {
    co_return Result<>();
  }
  const auto error =
      fail("the old CA is retired, but calls now fail to {}: reload or restart it, so that it serves the "
           "new leaf",
           shorten(join(servers.refused), 600));
  if (!options.request.force) {
    co_return error;
  }
  log::warning(error.message);
  co_return Result<>();
}

/// A CA that was not shared at the start may be by now, so its members are looked for before the request counts as
/// done.
Task<Result<Inspection>> pollOnce(async::Loop& loop, kube::Client& client, const RotateOptions& options, bool& shared) {
  auto inspection = co_await inspectAgain(loop, client, options.query, shared);
  if (!shared && inspection && concernsMembers(*inspection, options.request) &&
      progressOf(*inspection, options.request).state == Progress::State::Done) {
    inspection = co_await inspectAgain(loop, client, options.query, true);
    shared = inspection && inspection->sharing.ca;
  }
  co_return inspection;
}

Task<Result<>> follow(async::Loop& loop, kube::Client& client, const RotateOptions& options, bool shared) {
  using enum Progress::State;
  Progress progress{Pending, "nothing has picked the request up"};
  Duration spent{};
  bool warned = false;
  // Each advance restarts the timeout once, so that a holder that loses the CA again and again cannot do so for ever.
  std::set<std::size_t> advances;
  for (auto last = loop.monotonic();;) {
    const auto began = loop.monotonic();
    const auto inspection = co_await pollOnce(loop, client, options, shared);
    const auto before = progress;
    progress = inspection ? progressOf(*inspection, options.request)
                          : Progress{before.state == Pending ? Pending : Working, inspection.error().message};
    const auto now = loop.monotonic();
    spent += before.state == Waiting ? 0ms : now - last;
    last = now;
    if (shared && inspection && progress.remaining < before.remaining && advances.insert(before.remaining).second) {
      spent = 0ms;
    }
    if (progress.state != Pending && progress.text != before.text) {
      if (progress.state == Blocked) {
        log::warning(progress.text);
      } else {
        options.print(lineFor(progress, loop.now()));
      }
    }
    if (progress.state == Done) {
      auto finished = co_await finish(loop, client, options, *inspection);
      co_return finished;
    }
    if (progress.state != Pending && !options.wait) {
      co_return Result<>();
    }
    const bool late = spent >= options.timeout;
    if (progress.state == Pending && (late || spent >= pickUpTime) && !std::exchange(warned, true)) {
      log::warning(fmt::format("{}: {}", progress.text, pendingAdvice));
    }
    if (warned && !options.wait) {
      co_return Result<>();
    }
    if (late) {
      co_return fail("the rotation is not done after {}: {}; the request stays, and `certkeeper status` tells more",
                     formatDuration(options.timeout), progress.text);
    }
    const auto pause = progress.until ? *progress.until - loop.now() : spent / 10;
    // Listing a thousand members must leave the API server time for their writes.
    const auto rest = std::max(std::clamp(pause, quickPoll, slowPoll), std::min(now - began, longestRest));
    co_await loop.sleep(rest);
  }
}

} // namespace

Task<Result<>> rotate(async::Loop& loop, kube::Client& client, RotateOptions options) {
  const bool asksForCa = options.request.kind == rotation::Request::Kind::Ca;
  const auto secret = co_await annotate(loop, client, options);
  if (!secret) {
    co_return secret.error();
  }
  options.print(fmt::format("asked for a new {} on {}", asksForCa ? "CA" : "leaf", secret->text()));
  options.query.name.clear();
  options.query.given.tlsSecret = secret->name;
  const bool shared = co_await reportChecks(loop, client, options);
  auto followed = co_await follow(loop, client, options, shared);
  co_return followed;
}

} // namespace certkeeper::status
