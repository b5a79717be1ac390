#include "async/loop.hpp"

#include "async/cpu_limit.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <csignal>
#include <optional>
#include <random>
#include <unistd.h>

namespace certkeeper::async {
namespace {

namespace asio = boost::asio;

/// The loop outweighs each of these threads three to one. At the lowest priority, a key would take most of a minute on
/// a busy host. A CPU quota that is used up throttles all threads alike.
constexpr int offloadNiceness = 5;

void rethrow(const std::exception_ptr& bug) {
  if (bug) {
    std::rethrow_exception(bug);
  }
}

Task<> perform(std::function<void()> work) {
  // On Linux this lowers the priority of the calling thread alone. Failing is harmless.
  [[maybe_unused]] thread_local const int lowered = nice(offloadNiceness);
  work();
  co_return;
}

Task<> handleSignals(asio::signal_set* signals, std::function<void()> handler) {
  boost::system::error_code cancelled;
  while (true) {
    co_await signals->async_wait(asio::redirect_error(asio::use_awaitable, cancelled));
    if (cancelled) {
      co_return;
    }
    handler();
  }
}

} // namespace

struct Loop::State {
  asio::io_context context{1};
  std::optional<asio::thread_pool> background;
  std::optional<asio::signal_set> signals;
  std::minstd_rand generator{std::random_device{}()};
};

Loop::Loop() : state_(std::make_unique<State>()) {}
Loop::~Loop() = default;

WallTime Loop::now() const { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

MonotonicTime Loop::monotonic() const { return std::chrono::floor<Duration>(std::chrono::steady_clock::now()); }

double Loop::random() { return std::uniform_real_distribution<double>()(state_->generator); }

Timer Loop::after(Duration delay, std::function<void()> call) {
  // A longer delay would overflow the timer's nanoseconds.
  auto timer = std::make_shared<asio::steady_timer>(context(), std::min<Duration>(delay, std::chrono::years(100)));
  // A timer that has fired can no longer be cancelled, so ask whether it is still wanted.
  timer->async_wait([wanted = std::weak_ptr(timer), call = std::move(call)](boost::system::error_code error) {
    if (!error && !wanted.expired()) {
      call();
    }
  });
  return timer;
}

Task<> Loop::sleep(Duration delay) {
  Condition never(*this);
  co_await never.waitFor(delay);
}

Task<> Loop::offload(std::function<void()> work) {
  if (!state_->background) {
    state_->background.emplace(offloadThreads());
  }
  const asio::any_io_executor executor = state_->background->get_executor();
  co_await asio::co_spawn(executor, perform(std::move(work)), asio::use_awaitable);
}

void Loop::spawn(Task<> task) {
  // Posted, so that the task never starts inside its caller.
  asio::post(context(),
             [this, task = std::move(task)]() mutable { asio::co_spawn(context(), std::move(task), rethrow); });
}

void Loop::run(Task<> main) {
  context().restart();
  asio::co_spawn(context(), std::move(main), [this](const std::exception_ptr& bug) {
    context().stop();
    rethrow(bug);
  });
  context().run();
}

void Loop::onTermination(std::function<void()> handler) {
  state_->signals.emplace(context(), SIGTERM, SIGINT);
  // SIGHUP also stops the process, unless it is ignored, as under nohup.
  if (struct sigaction inherited{}; sigaction(SIGHUP, nullptr, &inherited) == 0 && inherited.sa_handler != SIG_IGN) {
    state_->signals->add(SIGHUP);
  }
  spawn(handleSignals(&*state_->signals, std::move(handler)));
}

asio::io_context& Loop::context() { return state_->context; }

/// A timer that never expires; cancelling it wakes all that wait on it.
struct Condition::Waiters {
  explicit Waiters(asio::io_context& context) : timer(context, asio::steady_timer::time_point::max()) {}
  asio::steady_timer timer;
};

Condition::Condition(Loop& loop) : loop_(loop), waiters_(std::make_unique<Waiters>(loop.context())) {}
Condition::~Condition() = default;

void Condition::notifyAll() { waiters_->timer.cancel(); }

Task<> Condition::wait() {
  boost::system::error_code woken;
  co_await waiters_->timer.async_wait(asio::redirect_error(asio::use_awaitable, woken));
}

Task<> Condition::waitFor(Duration limit) {
  const auto alarm = loop_.after(limit, [this] { notifyAll(); });
  co_await wait();
}

} // namespace certkeeper::async
