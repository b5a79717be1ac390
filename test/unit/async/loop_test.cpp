#include "async/loop.hpp"

#include "async/concurrently.hpp"
#include "async/cpu_limit.hpp"
#include "support/catch.hpp"
#include "support/fake_loop.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <sys/resource.h>
#include <thread>

namespace certkeeper::async {
namespace {

Task<> waitThenSet(Condition* condition, Duration limit, bool* done) {
  co_await condition->waitFor(limit);
  *done = true;
}

Task<> throwBug() {
  throw std::logic_error("bug");
  co_return;
}

} // namespace

TEST_CASE("a wait ends at its limit or when notified") {
  test::FakeLoop loop;
  Condition condition(loop);
  bool done = false;
  loop.spawn(waitThenSet(&condition, 10s, &done));
  loop.advance(9s);
  REQUIRE_FALSE(done);
  SECTION("limit") { loop.advance(1s); }
  SECTION("notified") {
    condition.notifyAll();
    loop.advance();
  }
  CHECK(done);
}

TEST_CASE("a dropped timer does not fire") {
  Loop loop;
  int fired = 0;
  auto dropped = loop.after(0ms, [&fired] { fired += 1; });
  const auto kept = loop.after(0ms, [&fired] { fired += 2; });
  dropped.reset();
  loop.context().run();
  CHECK(fired == 2);
}

TEST_CASE("offloaded work runs on another thread") {
  Loop loop;
  auto worker = std::this_thread::get_id();
  loop.run(loop.offload([&worker] { worker = std::this_thread::get_id(); }));
  CHECK(worker != std::this_thread::get_id());
}

TEST_CASE("all threads take offloaded work at once, and only their priority is lowered") {
  const auto threads = offloadThreads();
  const int ownNiceness = getpriority(PRIO_PROCESS, 0);
  std::mutex mutex;
  std::condition_variable arrival;
  std::size_t arrived = 0;
  std::vector<int> niceness;
  const std::function<void()> meet = [&] {
    std::unique_lock lock(mutex);
    ++arrived;
    arrival.notify_all();
    if (arrival.wait_for(lock, 60s, [&] { return arrived == threads; })) {
      niceness.push_back(getpriority(PRIO_PROCESS, 0));
    }
  };
  Loop loop;
  loop.run(concurrently(loop, threads, threads, [&](std::size_t) { return loop.offload(meet); }));
  CHECK(niceness == std::vector<int>(threads, std::min(ownNiceness + 5, 19)));
  CHECK(getpriority(PRIO_PROCESS, 0) == ownNiceness);
}

TEST_CASE("an exception in a spawned task is not lost") {
  test::FakeLoop loop;
  loop.spawn(throwBug());
  CHECK_THROWS_AS(loop.advance(), std::logic_error);
}

} // namespace certkeeper::async
