#include "cli/status/rotate.hpp"

#include "cli/status/rotate_steps.hpp"

namespace certkeeper::status {
namespace {

Task<Result<Inspection>> inspectAfresh(async::Loop& loop, kube::Client& client, Query query) {
  Reader reader(client, loop.now());
  auto inspection = co_await inspectFully(loop, reader, query);
  co_return inspection;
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
  for (Tracker tracker(loop.monotonic());;) {
    const auto began = loop.monotonic();
    const auto inspection = co_await pollOnce(loop, client, options, shared);
    const auto verdict = tracker.see(loop, options, inspection, shared);
    if (verdict == Tracker::Verdict::Finished) {
      auto outcome = co_await checkOutcome(loop, client, options, *inspection);
      co_return outcome;
    }
    if (verdict != Tracker::Verdict::Open) {
      co_return verdict == Tracker::Verdict::TimedOut ? tracker.timeoutError(options) : Result<>();
    }
    const auto rest = tracker.rest(loop.now(), loop.monotonic() - began);
    co_await loop.sleep(rest);
  }
}

Task<Result<>> previewOne(async::Loop& loop, kube::Client& client, const RotateOptions& options) {
  const auto inspection = co_await inspectAfresh(loop, client, options.query);
  const auto kind = acceptedKind(inspection, options.request);
  if (!kind) {
    co_return kind.error();
  }
  previewRotation(*inspection, options, *kind);
  options.print("dry run: nothing was changed");
  co_return Result<>();
}

} // namespace

Task<Result<>> rotate(async::Loop& loop, kube::Client& client, RotateOptions options) {
  if (options.dryRun) {
    auto previewed = co_await previewOne(loop, client, options);
    co_return previewed;
  }
  const bool asksForCa = options.request.kind == rotation::Request::Kind::Ca;
  auto inspection = co_await inspectAgain(loop, client, options.query, false);
  const auto secret = co_await annotate(loop, client, options, std::move(inspection));
  if (!secret) {
    co_return secret.error();
  }
  options.say(fmt::format("asked for a new {} on {}", asksForCa ? "CA" : "leaf", secret->text()));
  options.query.name.clear();
  options.query.given.tlsSecret = secret->name;
  const auto full = co_await inspectAfresh(loop, client, options.query);
  if (full) {
    reportChecks(*full, options);
  } else {
    options.say("not checked: the targets, and other objects that call this server: " + full.error().message);
  }
  const bool shared = full && full->sharing.ca && concernsMembers(*full, options.request);
  auto followed = co_await follow(loop, client, options, shared);
  co_return followed;
}

} // namespace certkeeper::status
