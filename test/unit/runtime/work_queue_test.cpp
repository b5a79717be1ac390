#include "runtime/work_queue.hpp"

#include "runtime/health.hpp"
#include "runtime/ticker.hpp"
#include "runtime/workers.hpp"
#include "support/catch.hpp"
#include "support/fake_loop.hpp"
#include "support/metrics.hpp"

namespace certkeeper::runtime {

struct QueueFixture {
  /// Takes and finishes all queued keys.
  std::string serve() {
    std::string keys;
    while (const auto item = queue.take()) {
      keys += item->key;
      queue.done(item->key);
    }
    return keys;
  }

  /// The keys that fall due after exactly `delay`.
  std::string dueAfter(Duration delay) {
    loop.advance(delay - 1ms);
    CHECK(serve().empty());
    loop.advance(1ms);
    return serve();
  }

  Task<Outcome> reconcile(std::string key) {
    started += key;
    co_await loop.sleep(workTime);
    co_return outcome;
  }

  Workers::Reconcile reconciler() {
    return [this](std::string key) { return reconcile(std::move(key)); };
  }

  Task<> drain(Workers* workers) {
    co_await workers->drain(1min);
    drained = true;
  }

  test::FakeLoop loop;
  metrics::Registry registry;
  WorkQueue queue{loop, registry, {.name = "q", .baseDelay = 1s, .maxDelay = 5s, .retryInterval = 2s, .retryBurst = 9}};
  std::string started;
  Duration workTime = 10s;
  Outcome outcome;
  bool drained = false;
};

TEST_CASE_METHOD(QueueFixture, "keys are served once each, the urgent ones first") {
  for (const auto* key : {"a", "b", "a", "c"}) {
    queue.add(key);
  }
  queue.add("d", Priority::Urgent);
  queue.add("c", Priority::Urgent);
  queue.add("d");
  CHECK(serve() == "dcab");
}

TEST_CASE_METHOD(QueueFixture, "urgent keys leave every fourth turn to the others") {
  for (const auto* key : {"a", "b"}) {
    queue.add(key);
  }
  for (const auto* key : {"1", "2", "3", "4", "5", "6", "7", "8"}) {
    queue.add(key, Priority::Urgent);
  }
  CHECK(serve() == "123a456b78");
}

TEST_CASE_METHOD(QueueFixture, "repairs go ahead of urgent keys, and starve no others") {
  queue.add("n");
  for (const auto* key : {"a", "b", "c", "d", "1"}) {
    queue.add(key, Priority::Urgent);
  }
  for (const auto* key : {"1", "2", "3", "4"}) {
    queue.add(key, Priority::Repair);
  }
  CHECK(serve() == "123a4bcnd");
}

TEST_CASE_METHOD(QueueFixture, "other keys wait until a repair is done, or for 100 ms") {
  workTime = GENERATE(30ms, 10'000ms);
  queue.add("1", Priority::Repair);
  queue.add("a", Priority::Urgent);
  queue.add("b");
  const Workers workers(loop, queue, 3, reconciler());
  loop.advance(std::min<Duration>(workTime, 100ms) - 1ms);
  CHECK(started == "1");
  loop.advance(1ms);
  CHECK(started == "1ab");
}

TEST_CASE_METHOD(QueueFixture, "a second repair starts at once, and does not prolong the wait of other keys") {
  queue.add("1", Priority::Repair);
  queue.add("a");
  queue.add("b");
  if (GENERATE(true, false)) {
    queue.add("2");
  }
  const Workers workers(loop, queue, 4, reconciler());
  loop.advance(90ms);
  queue.add("2", Priority::Repair);
  loop.advance();
  CHECK(started == "12");
  loop.advance(10ms);
  CHECK(started == "12ab");
}

TEST_CASE_METHOD(QueueFixture, "namespaces take turns") {
  const auto priority = GENERATE(Priority::Normal, Priority::Urgent);
  for (const auto* key : {"a/3 ", "a/2 ", "a/1 ", "b/1 ", "c/1 ", "c/2 "}) {
    queue.add(key);
    queue.add(key, priority);
  }
  CHECK(serve() == "a/3 b/1 c/1 a/2 c/2 a/1 ");
}

TEST_CASE_METHOD(QueueFixture, "a key that is added during its work runs once more, afterwards") {
  queue.add("a");
  REQUIRE(queue.take());
  queue.add("a");
  queue.add("a", Priority::Urgent);
  CHECK_FALSE(queue.take());
  queue.add("b");
  queue.done("a");
  CHECK(serve() == "ab");
}

TEST_CASE_METHOD(QueueFixture, "the earliest delay wins, and a plain add does not cancel it") {
  queue.addAfter("b", 9s);
  for (const auto delay : {5s, 3s, 7s}) {
    queue.addAfter("a", delay);
  }
  queue.addAfter("gone", 4s);
  queue.unschedule("gone");
  queue.add("a");
  CHECK(serve() == "a");
  CHECK(dueAfter(3s) == "a");
  CHECK(dueAfter(6s) == "b");
}

TEST_CASE_METHOD(QueueFixture, "a deadline follows the wall clock") {
  queue.addAt("a", loop.now() + 24h);
  SECTION("steady") { CHECK(dueAfter(24h) == "a"); }
  SECTION("forward, as after a suspend") {
    loop.wallStart += 48h;
    CHECK(dueAfter(1min) == "a");
  }
  SECTION("back") {
    loop.wallStart -= 1h;
    CHECK(dueAfter(25h) == "a");
  }
}

TEST_CASE_METHOD(QueueFixture, "a key's backoff doubles to its cap, until it is forgotten") {
  for (const auto delay : {1s, 2s, 4s, 5s, 5s}) {
    queue.addRateLimited("a");
    CHECK(dueAfter(delay) == "a");
  }
  queue.forget("a");
  queue.addRateLimited("a");
  CHECK(dueAfter(1s) == "a");
  CHECK(backoff(1'000'000, 1s, 1h) == 1h);
}

TEST_CASE_METHOD(QueueFixture, "all retries share a bucket, whose wait stops at the cap") {
  for (const char key : std::string("abcdefghijklm")) {
    queue.addRateLimited({key});
  }
  CHECK(dueAfter(1s) == "abcdefghi");
  CHECK(dueAfter(1s) == "j");
  CHECK(dueAfter(2s) == "k");
  CHECK(dueAfter(1s) == "lm");
}

TEST_CASE_METHOD(QueueFixture, "the queue reports client-go's metrics") {
  queue.add("a");
  queue.add("b");
  queue.add("b");
  loop.advance(2s);
  REQUIRE(queue.take());
  loop.advance(3s);
  for (const auto* line : {R"(depth{name="q"} 1)", R"(adds_total{name="q"} 2)", R"(retries_total{name="q"} 0)",
                           R"(queue_duration_seconds_sum{name="q"} 2)", R"(unfinished_work_seconds{name="q"} 3)",
                           R"(longest_running_processor_seconds{name="q"} 3)"}) {
    CHECK_THAT(test::metricsText(registry), Mentions(fmt::format("\nworkqueue_{}\n", line)));
  }
  queue.done("a");
  CHECK_THAT(test::metricsText(registry), Mentions("workqueue_work_duration_seconds_sum{name=\"q\"} 3\n"));
}

TEST_CASE_METHOD(QueueFixture, "an outcome decides when a key runs again") {
  const Workers workers(loop, queue, 1, reconciler());
  std::size_t passes = 0;
  SECTION("done") { passes = 1; }
  SECTION("after") { std::tie(outcome, passes) = std::pair(Outcome::requeueAfter(40s), 3); }
  SECTION("failed: at 0, 11, 23 and 37 s, then each 15 s") {
    std::tie(outcome, passes) = std::pair(Outcome::failed(), 8);
  }
  queue.add("a");
  loop.advance(100s);
  CHECK(started.size() == passes);
}

TEST_CASE_METHOD(QueueFixture, "a drain finishes the work in progress and starts no more") {
  Workers workers(loop, queue, 2, reconciler());
  workTime = GENERATE(10s, 100s);
  for (const auto* key : {"a", "b", "c"}) {
    queue.add(key);
  }
  loop.advance();
  loop.spawn(drain(&workers));
  loop.advance(std::min<Duration>(workTime, 1min) - 1ms);
  CHECK_FALSE(drained);
  loop.advance(1ms);
  CHECK(drained);
  loop.advance(1h);
  CHECK(started == "ab");
}

TEST_CASE_METHOD(QueueFixture, "reconciles that never suspend leave room for other work") {
  const auto ready = [](Outcome result) -> Task<Outcome> { co_return result; };
  const Workers workers(loop, queue, 1, [&](const std::string& key) {
    started += key;
    return ready(outcome);
  });
  queue.add("a");
  queue.add("b");
  const auto other = loop.after(0ms, [this] { started += "!"; });
  loop.advance();
  CHECK(started == "a!b");
}

TEST_CASE_METHOD(QueueFixture, "health follows its checks") {
  const Workers workers(loop, queue, 1, reconciler());
  const HealthChecks checks{[&] { return !workers.stuck(); }, [&] { return !started.empty(); }};
  const auto page = [&](const char* target) { return answerHealth({"GET", target}, checks, registry); };
  CHECK(page("/readyz").status == 503);
  workTime = 1h;
  queue.add("a");
  loop.advance(10min);
  CHECK(page("/readyz?verbose").status == 200);
  CHECK(page("/healthz").status == 200);
  loop.advance(30min);
  CHECK(page("/healthz").status == 503);
  CHECK_THAT(page("/metrics").streamed.read(), Mentions("workqueue_depth"));
  CHECK(page("/").status == 404);
}

TEST_CASE("a ticker ticks until it is destroyed") {
  test::FakeLoop loop;
  int ticks = 0;
  std::optional<Ticker> ticker;
  ticker.emplace(loop, 1h, [&] { ++ticks; });
  loop.advance(210min);
  ticker.reset();
  loop.advance(10h);
  CHECK(ticks == 3);
}

TEST_CASE_METHOD(QueueFixture, "retries get closer as a deadline nears, and back off again after it") {
  workTime = 0s;
  outcome = Outcome::failedBefore(loop.now() + 15s);
  const Workers workers(loop, queue, 1, reconciler());
  queue.add("a");
  loop.advance();
  for (const auto pause : {1s, 2s, 4s, 4s, 2s, 1s, 1s, 5s, 5s}) {
    started.clear();
    loop.advance(pause - 1ms);
    CHECK(started.empty());
    loop.advance(1ms);
    CHECK(started == "a");
  }
}

TEST_CASE_METHOD(QueueFixture, "every backoff can be ended at once") {
  queue.addRateLimited("a");
  queue.addAfter("b", 1s);
  queue.retryFailed();
  CHECK(serve() == "a");
}

} // namespace certkeeper::runtime
