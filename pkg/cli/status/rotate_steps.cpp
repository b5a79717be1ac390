#include "cli/status/rotate_steps.hpp"

#include "base/log.hpp"
#include "base/text.hpp"
#include "cli/status/render.hpp"
#include "cli/status/servers.hpp"

#include <algorithm>
#include <random>

namespace certkeeper::status {
namespace {

/// A running controller picks a request up in milliseconds, so a longer wait gets a warning.
constexpr Duration pickUpTime = 5s;
constexpr Duration quickPoll = 200ms;
constexpr Duration slowPoll = 2s;
constexpr Duration longestRest = 10s;
constexpr int annotateAttempts = 5;

constexpr auto pendingAdvice = "check that `certkeeper run` or the operator is running. The request stays on the "
                               "Secret, and the next `run`, `ensure` or operator carries it out";

std::string newToken(WallTime now) { return fmt::format("{}-{:08x}", formatTime(now), std::random_device()()); }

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
  auto kind = acceptedKind(inspection, options.request);
  if (!kind && inspection && inspection->observation.facts.ca.owner == rotation::Owner::OtherCertificate) {
    // The members tell who the owner is, and how many a new CA would concern.
    const auto shared = co_await inspectAgain(loop, client, options.query, true);
    kind = shared ? acceptedKind(shared, options.request) : kind;
  }
  co_return kind;
}

std::string lineFor(const Progress& progress, WallTime now) {
  if (!progress.until) {
    return progress.text;
  }
  return fmt::format("{} (about {})", progress.text,
                     formatRoughly(std::chrono::ceil<std::chrono::seconds>(*progress.until - now)));
}

} // namespace

void RotateOptions::say(const std::string& line) const { print(prefix + line); }

void RotateOptions::warn(const std::string& message, const std::string& reason) const {
  log::warning(prefix + message, reason.empty() ? log::Fields() : log::Fields{{"reason", reason}});
}

Task<Result<Inspection>> inspectAgain(async::Loop& loop, kube::Client& client, Query query, bool withMembers) {
  Reader reader(client, loop.now());
  auto reading = withMembers ? inspectWithMembers(loop, reader, query) : inspect(loop, reader, query);
  auto inspection = co_await std::move(reading);
  co_return inspection;
}

Task<Result<kube::ObjectRef>> annotate(async::Loop& loop, kube::Client& client, RotateOptions& options,
                                       Result<Inspection> inspection) {
  std::string token;
  bool mayHaveLanded = false;
  for (int attempt = 1;; ++attempt) {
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
      co_return fail("cannot write the request to {}: {}", ref.text(), reply.error().message);
    }
    mayHaveLanded |= reply.error().mayHaveLanded;
    inspection = co_await inspectAgain(loop, client, options.query, false);
  }
}

Forecast::Ending previewRotation(const Inspection& inspection, RotateOptions options, rotation::Request::Kind kind) {
  const auto& spec = inspection.config.spec;
  options.say(fmt::format("would ask for a new {} on secret {}/{}",
                          options.request.kind == rotation::Request::Kind::Ca ? "CA" : "leaf", spec.ns,
                          spec.tlsSecret));
  options.request.kind = kind;
  options.request = withPending(options.request, inspection);
  const auto forecast = forecastOf(inspection, options.request);
  for (const auto& event : forecast.events) {
    const auto when = event.at == inspection.time
                          ? "at once"
                          : fmt::format("{} ({})", relative(event.at, inspection.time), formatTime(event.at));
    options.print(fmt::format("  {}: {} {}", when, event.action, firstFew(event.objects)));
  }
  for (const auto& note : forecast.notes) {
    options.print("  note: " + note);
  }
  reportChecks(inspection, options);
  return forecast.ending;
}

void warnOf(const Checks& checks, const RotateOptions& options) {
  for (const auto& notice : checks.notices) {
    if (notice.severity > rotation::Notice::Severity::Info) {
      options.warn(notice.message, notice.code);
    }
  }
}

void reportChecks(const Inspection& inspection, const RotateOptions& options) {
  Checks checks;
  checkTargets(inspection, checks);
  if (concernsMembers(inspection, options.request)) {
    std::ranges::copy(inspection.sharing.notChecked, std::back_inserter(checks.skipped));
  }
  if (!checks.skipped.empty()) {
    options.say("not checked: " + join(checks.skipped, "; "));
  }
  checkController(inspection, checks);
  warnOf(checks, options);
  const auto& [spec, request] = std::tie(inspection.config.spec, options.request);
  const bool retiresEarly = request.kind == rotation::Request::Kind::Ca && (request.retireAfter || spec.retireAfter);
  if (retiresEarly && !spec.probe && !(options.wait && request.retireAfter)) {
    options.warn("the old CA will be removed before its leaves expire, and nothing checks the servers first: calls "
                 "will fail to any server that has not loaded the new leaf by then",
                 "ServersNotChecked");
  }
}

Task<Result<>> checkOutcome(async::Loop& loop, kube::Client& client, const RotateOptions& options,
                            const Inspection& inspection) {
  const auto& targets = inspection.observation.facts.targets;
  for (std::size_t index = 0; index < targets.size(); ++index) {
    if (const auto& target = targets[index]; !target.foreign() && !inspection.plan.targets[index].trustsLeaf) {
      options.warn(target.defect.empty() ? target.name + " does not trust the new leaf" : target.defect);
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
    options.warn("not every server could be checked, and calls fail to any server that has not loaded the new leaf: " +
                     shorten(join(servers.unchecked, "; "), 600),
                 "ServersNotChecked");
  }
  if (servers.refused.empty()) {
    co_return Result<>();
  }
  const auto error = fail(
      "the old CA is removed, and calls now fail to {}: reload or restart that server, so that it serves the new leaf",
      shorten(join(servers.refused), 600));
  if (!options.request.force) {
    co_return error;
  }
  options.warn(error.message);
  co_return Result<>();
}

Tracker::Verdict Tracker::see(const async::Loop& loop, const RotateOptions& options,
                              const Result<Inspection>& inspection, bool shared) {
  using enum Progress::State;
  const auto before = progress_;
  progress_ = inspection ? progressOf(*inspection, options.request)
                         : Progress{before.state == Pending ? Pending : Working, inspection.error().message};
  const auto elapsed = loop.monotonic() - last_;
  last_ += elapsed;
  spent_ += before.state == Waiting ? 0ms : elapsed;
  if (shared && inspection && progress_.remaining < before.remaining && advances_.insert(before.remaining).second) {
    restartTimeout(last_);
  }
  if (progress_.state != Pending && progress_.text != before.text) {
    if (progress_.state == Blocked) {
      options.warn(progress_.text);
    } else {
      options.say(lineFor(progress_, loop.now()));
    }
  }
  if (progress_.state == Done) {
    return Verdict::Finished;
  }
  if (progress_.state != Pending && !options.wait) {
    return progress_.state == Blocked ? Verdict::Blocked : Verdict::Started;
  }
  const bool late = spent_ >= options.timeout;
  if (progress_.state == Pending && (late || spent_ >= pickUpTime) && !std::exchange(warned_, true)) {
    options.warn(fmt::format("{}: {}", progress_.text, pendingAdvice));
  }
  if (warned_ && !options.wait) {
    return Verdict::Unanswered;
  }
  return late ? Verdict::TimedOut : Verdict::Open;
}

bool Tracker::hasAdvanced(const RotateOptions& options, const Result<Inspection>& inspection) const {
  using enum Progress::State;
  const auto state = inspection ? progressOf(*inspection, options.request).state : Pending;
  return state == Done || (progress_.state == Pending && (state == Working || state == Waiting));
}

void Tracker::restartTimeout(MonotonicTime now) {
  spent_ = 0ms;
  last_ = now;
}

Error Tracker::timeoutError(const RotateOptions& options) const {
  return fail("the rotation has not finished within --timeout ({}): {}. The request stays in place; follow it with "
              "`certkeeper status`",
              formatDuration(options.timeout), progress_.text);
}

Duration Tracker::rest(WallTime now, Duration pollTime) const {
  const auto pause = progress_.until ? *progress_.until - now : spent_ / 10;
  // Listing a thousand certificates must leave the API server time for their writes.
  return std::max(std::clamp(pause, quickPoll, slowPoll), std::min(pollTime, longestRest));
}

} // namespace certkeeper::status
