#include "runtime/workers.hpp"

namespace certkeeper::runtime {
namespace {

constexpr Duration stuckAfter = 30min;

void requeue(WorkQueue& queue, const WorkItem& item, const Outcome& outcome, WallTime now) {
  if (outcome.kind == Outcome::Kind::Failed) {
    // A deadline that has passed would retry at once, again and again.
    if (outcome.deadline > now) {
      queue.addAt(item.key, outcome.deadline, Priority::Urgent);
    }
    queue.addRateLimited(item.key, item.priority);
    return;
  }
  queue.forget(item.key);
  if (outcome.kind == Outcome::Kind::RequeueAfter) {
    queue.addAfter(item.key, outcome.delay, outcome.priority);
  } else if (outcome.kind == Outcome::Kind::RequeueAt) {
    queue.addAt(item.key, outcome.deadline, outcome.priority);
  }
}

} // namespace

struct Workers::State {
  State(async::Loop& eventLoop, WorkQueue& workQueue, Reconcile function)
      : loop(eventLoop), queue(workQueue), reconcile(std::move(function)), reconciled(eventLoop) {}

  static Task<> work(std::shared_ptr<State> self) {
    while (!self->abandoned && !self->queue.shuttingDown()) {
      const auto item = self->queue.take();
      if (!item) {
        co_await self->queue.changed();
        continue;
      }
      const auto outcome = co_await self->reconcile(item->key);
      if (self->abandoned) {
        co_return;
      }
      requeue(self->queue, *item, outcome, self->loop.now());
      self->queue.done(item->key);
      self->reconciled.notifyAll();
      // A reconcile with nothing to do never suspends, so yield here or thousands in a row would starve the Lease.
      co_await self->loop.sleep(0ms);
    }
  }

  async::Loop& loop;
  WorkQueue& queue;
  Reconcile reconcile;
  async::Condition reconciled;
  bool abandoned = false;
};

Workers::Workers(async::Loop& loop, WorkQueue& queue, int count, Reconcile reconcile)
    : state_(std::make_shared<State>(loop, queue, std::move(reconcile))) {
  for (int worker = 0; worker < count; ++worker) {
    loop.spawn(State::work(state_));
  }
}

Workers::~Workers() { state_->abandoned = true; }

Task<> Workers::drain(Duration limit) {
  auto& state = *state_;
  const auto deadline = state.loop.monotonic() + limit;
  state.queue.shutDown();
  while (state.queue.processing() > 0 && state.loop.monotonic() < deadline) {
    co_await state.reconciled.waitFor(deadline - state.loop.monotonic());
  }
}

bool Workers::stuck() const { return state_->queue.longestRunning() > stuckAfter; }

} // namespace certkeeper::runtime
