#include "controllers/single/ensure.hpp"

#include "base/text.hpp"

namespace certkeeper::controllers {
namespace {

struct Progress {
  enum class State { Done, Propagating, Waiting, Failed };

  State state = State::Waiting;
  std::string cause;
  bool logged = false;
};

Progress progressOf(SingleCertificate& controller, EnsureGoal goal, WallTime now) {
  using enum Progress::State;
  const auto& current = controller.state().status();
  if (auto awaited = controller.awaited(); !awaited.empty() || !current) {
    return {controller.serverIsUntrusted() ? Failed : Waiting,
            awaited.empty() ? "the API server has not answered the first writes" : std::move(awaited)};
  }
  if (goal == EnsureGoal::Leaf && current->usable) {
    return {Done, {}};
  }
  if (const auto* problem = current->problem()) {
    // A leaf can still be issued beside a target that will never take the bundle.
    const bool lasts = problem->severity == rotation::Notice::Severity::Lasting && goal != EnsureGoal::Leaf;
    return {lasts && !controller.busy() ? Failed : Waiting, problem->message, true};
  }
  // Each process starts the propagation delay anew. So with only init containers, one of them must see the switch
  // through once the old CA can no longer sign a leaf that lasts.
  const bool leavesSwitch = goal == EnsureGoal::Trust && current->sound &&
                            current->leaf->notAfter - now > controller.state().spec().renewBefore;
  if (current->idle && ((current->switchPending && !leavesSwitch) || controller.sidecar().withholding())) {
    return {Propagating, "the new CA has not stayed in every target for --propagation-delay"};
  }
  if (current->awaitsProbes) {
    return {Waiting, "the old CA is due to retire, but the servers have not been probed"};
  }
  if (current->idle && current->sound && !controller.busy()) {
    return {Done, {}};
  }
  if (!current->notices.empty() && current->notices.front().severity > rotation::Notice::Severity::Info) {
    return {Waiting, current->notices.front().message};
  }
  return {Waiting,
          current->idle ? "no usable leaf is trusted by every target" : "the writes do not hold, or get no answer"};
}

} // namespace

Result<EnsureGoal> parseEnsureGoal(std::string_view text) {
  if (text == "leaf" || text == "trust") {
    return text == "leaf" ? EnsureGoal::Leaf : EnsureGoal::Trust;
  }
  if (text == "switch" || text.empty()) {
    return EnsureGoal::Switch;
  }
  return fail("{} is none of leaf, trust and switch", quote(text));
}

Task<std::optional<EnsureFailure>> ensure(runtime::Manager& manager, SingleCertificate& controller, EnsureGoal goal,
                                          Duration timeout) {
  auto& loop = manager.loop();
  auto left = timeout;
  // Another client can restart the propagation delay by editing a target, so only three delays are free of the timeout.
  auto propagationLeft = 3 * controller.state().spec().propagationDelay;
  for (auto progress = progressOf(controller, goal, loop.now()); progress.state != Progress::State::Done;
       progress = progressOf(controller, goal, loop.now())) {
    if (progress.state == Progress::State::Failed) {
      co_return EnsureFailure{progress.cause, progress.logged};
    }
    if (manager.stopRequested()) {
      co_return EnsureFailure{"stopped before the certificate was sound: " + progress.cause};
    }
    auto& budget = progress.state == Progress::State::Propagating && propagationLeft > 0ms ? propagationLeft : left;
    if (budget <= 0ms) {
      co_return EnsureFailure{fmt::format("gave up after --timeout {}: {}", formatDuration(timeout), progress.cause)};
    }
    const auto began = loop.monotonic();
    co_await manager.progress().waitFor(budget);
    budget -= loop.monotonic() - began;
  }
  // The wait for delivery is split up, so that a signal can end it.
  const auto deadline = loop.monotonic() + std::max<Duration>(left, 1s);
  auto delivered = co_await controller.sidecar().deliverer().settle(200ms);
  while (!delivered && !manager.stopRequested() && loop.monotonic() < deadline) {
    delivered = co_await controller.sidecar().deliverer().settle(200ms);
  }
  if (!delivered) {
    co_return EnsureFailure{delivered.error().message};
  }
  co_return std::nullopt;
}

} // namespace certkeeper::controllers
