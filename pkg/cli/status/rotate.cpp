#include "cli/status/rotate.hpp"

#include "base/log.hpp"
#include "cli/status/progress.hpp"

#include <algorithm>
#include <random>

namespace certkeeper::status {
namespace {

/// A running controller picks a request up in milliseconds, so a longer wait gets a warning.
constexpr Duration pickUpTime = 5s;
constexpr Duration quickPoll = 200ms;
constexpr Duration slowPoll = 2s;
constexpr int annotateAttempts = 5;

constexpr auto pendingAdvice =
    "check that its controller runs (`certkeeper run` or `operator`); the request stays, and "
    "the next `run` or `ensure` honours it";

std::string newToken(WallTime now) { return fmt::format("{}-{:08x}", formatTime(now), std::random_device()()); }

Task<Result<Inspection>> inspectAgain(async::Loop& loop, kube::Client& client, Query query) {
  Reader reader(client);
  auto inspection = co_await inspect(loop, reader, query);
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

/// Writes the request to the TLS Secret, fills in its `id`, and returns the Secret.
Task<Result<kube::ObjectRef>> annotate(async::Loop& loop, kube::Client& client, RotateOptions& options) {
  const auto kind = options.request.kind;
  std::string token;
  bool mayHaveLanded = false;
  for (int attempt = 1;; ++attempt) {
    const auto inspection = co_await inspectAgain(loop, client, options.query);
    const auto possible = inspection ? checkRotatable(*inspection, kind) : inspection.error();
    if (!possible) {
      co_return possible.error();
    }
    const auto& spec = inspection->config.spec;
    const auto ref = reconcile::secretRef(spec, spec.tlsSecret);
    // A write that may have been stored is retried with the same token, so that it causes only one rotation.
    if (!mayHaveLanded) {
      token = secrets::tokenFor(withPending(options.request, *inspection), newToken(loop.now()));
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

Task<Result<>> follow(async::Loop& loop, kube::Client& client, const RotateOptions& options) {
  using enum Progress::State;
  Progress progress{Pending, "nothing has picked the request up"};
  Duration spent{};
  bool warned = false;
  for (auto last = loop.monotonic();;) {
    const auto inspection = co_await inspectAgain(loop, client, options.query);
    const auto before = progress;
    progress = inspection ? progressOf(*inspection, options.request)
                          : Progress{before.state == Pending ? Pending : Working, inspection.error().message};
    const auto now = loop.monotonic();
    spent += before.state == Waiting ? 0ms : now - last;
    last = now;
    if (progress.state != Pending && progress.text != before.text) {
      options.print(lineFor(progress, loop.now()));
    }
    if (progress.state == Done || (progress.state != Pending && !options.wait)) {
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
    co_await loop.sleep(std::clamp(pause, quickPoll, slowPoll));
  }
}

} // namespace

Task<Result<>> rotate(async::Loop& loop, kube::Client& client, RotateOptions options) {
  const auto secret = co_await annotate(loop, client, options);
  if (!secret) {
    co_return secret.error();
  }
  options.print(fmt::format("asked for a new {} on {}",
                            options.request.kind == rotation::Request::Kind::Ca ? "CA" : "leaf", secret->text()));
  options.query.name.clear();
  options.query.given.tlsSecret = secret->name;
  auto followed = co_await follow(loop, client, options);
  co_return followed;
}

} // namespace certkeeper::status
