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
  // Each process restarts the propagation delay. If only init containers run, one of them must therefore wait for the
  // rotation to finish, once the old CA is too close to expiry to sign a full-length leaf.
  const bool leavesSwitch = goal == EnsureGoal::Trust && current->sound &&
                            current->leaf->notAfter - now > controller.state().spec().renewBefore;
  if (current->idle && ((current->switchPending && !leavesSwitch) || controller.sidecar().withholding())) {
    return {Propagating, "not every target has trusted the new CA for --propagation-delay yet"};
  }
  if (current->awaitsProbes) {
    return {Waiting, "the old CA is due for removal, but --probe has not yet checked that no server still needs it"};
  }
  if (current->idle && current->sound && !controller.busy()) {
    return {Done, {}};
  }
  if (!current->notices.empty() && current->notices.front().severity > rotation::Notice::Severity::Info) {
    return {Waiting, current->notices.front().message};
  }
  return {Waiting, current->idle ? "no usable leaf is trusted by every target"
                                 : "the API server does not answer certkeeper's writes, or another client undoes them"};
}

} // namespace

Result<EnsureGoal> parseEnsureGoal(std::string_view text) {
  if (text == "leaf" || text == "trust") {
    return text == "leaf" ? EnsureGoal::Leaf : EnsureGoal::Trust;
  }
  if (text == "switch" || text.empty()) {
    return EnsureGoal::Switch;
  }
  return fail("{} is not one of leaf, trust or switch", quote(text));
}

Task<std::optional<EnsureFailure>> ensure(runtime::Manager& manager, SingleCertificate& controller, EnsureGoal goal,
                                          Duration timeout) {
  auto& loop = manager.loop();
  auto left = timeout;
  // The propagation delay does not count towards the timeout. Another client can restart the delay by editing a target,
  // so this is limited to three delays.
  auto propagationLeft = 3 * controller.state().spec().propagationDelay;
  for (auto progress = progressOf(controller, goal, loop.now()); progress.state != Progress::State::Done;
       progress = progressOf(controller, goal, loop.now())) {
    if (progress.state == Progress::State::Failed) {
      co_return EnsureFailure{progress.cause, progress.logged};
    }
    if (manager.stopRequested()) {
      co_return EnsureFailure{"stopped before the certificate was ready: " + progress.cause};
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
