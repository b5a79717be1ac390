#include "delivery/deliverer.hpp"

#include "scratch.hpp"
#include "support/scripted_client.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace certkeeper::delivery {

/// A child process that counts its reload signals. Real-time signals queue up, so none is merged with another.
class CountingServer {
public:
  CountingServer() {
    sigset_t signals{};
    sigset_t before{};
    sigemptyset(&signals);
    sigaddset(&signals, SIGRTMIN);
    sigaddset(&signals, SIGRTMAX);
    sigprocmask(SIG_BLOCK, &signals, &before);
    pid_ = fork();
    if (pid_ == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      int count = 0;
      while (sigwaitinfo(&signals, nullptr) == SIGRTMIN) {
        ++count;
      }
      _exit(count);
    }
    sigprocmask(SIG_SETMASK, &before, nullptr);
    REQUIRE(pid_ > 0);
  }
  ~CountingServer() { stop(); }

  [[nodiscard]] std::string pid() const { return std::to_string(pid_); }

  /// Returns the count.
  int stop() {
    int status = 0;
    if (pid_ > 0) {
      kill(pid_, SIGRTMAX);
      waitpid(std::exchange(pid_, 0), &status, 0);
    }
    return WEXITSTATUS(status);
  }

private:
  pid_t pid_ = 0;
};

struct CourierFixture : Scratch {
  static Json workload(const std::string& mark, const std::string& version) {
    Json object{{"metadata", {{"resourceVersion", version}}}};
    object["spec"]["template"]["metadata"]["annotations"][std::string(leafAnnotation)] = mark;
    return object;
  }

  void start(Options options) {
    deliverer.emplace(
        loop, client, std::move(options), [this] { return readStored(); },
        [this](const Error& problem) { problems.push_back(problem.message); });
  }
  void startSignalling() { start({.certDir = dir, .reloadSignal = SIGRTMIN, .reloadPidFile = root / "pid"}); }
  void startRestarting() { start({.restart = {{kube::resources::deployment, "ns", "web"}}}); }

  void offer(const std::string& leaf) {
    deliverer->offer({{"cert " + leaf, "key " + leaf, "ca"}, leaf});
    loop.advance();
  }

  Task<Result<std::string>> readStored() const { co_return stored; }
  Task<> awaitSettling() { settled = co_await deliverer->settle(1min); }

  /// The error, or nothing.
  std::string settle() {
    settled = fail("still waiting");
    loop.spawn(awaitSettling());
    loop.advance(1min);
    return settled.error().message;
  }

  test::FakeLoop loop;
  test::ScriptedClient client{loop};
  std::string stored = "1";
  std::vector<std::string> problems;
  Result<> settled;
  std::optional<Deliverer> deliverer;
};

TEST_CASE_METHOD(CourierFixture, "a server is signalled once for each change of the files") {
  CountingServer server;
  startSignalling();
  CHECK_FALSE(deliverer->filesWritten());
  offer("1");
  CHECK(deliverer->filesWritten());
  save(root / "pid", server.pid() + "\n");
  offer("1");
  offer("2");
  offer("2");
  startSignalling();
  offer("2");
  CHECK(settle().empty());
  CHECK(problems.empty());
  CHECK(server.stop() == 1);
}

TEST_CASE_METHOD(CourierFixture, "files that are deleted come back") {
  start({.certDir = dir});
  offer("1");
  std::filesystem::remove_all(dir);
  loop.advance(10s);
  CHECK(readFiles(dir)->key == "key 1");
}

TEST_CASE_METHOD(CourierFixture, "a reload that fails is reported once, and is not lost") {
  CountingServer server;
  startSignalling();
  offer("1");
  offer("2");
  CHECK_THAT(settle(), Mentions("no such file"));
  CHECK(problems.size() == 1);
  save(root / "pid", server.pid());
  SECTION("it is retried") {}
  SECTION("it is owed across a restart") {
    startSignalling();
    offer("2");
  }
  CHECK(settle().empty());
  CHECK_FALSE(reloadOwed(dir));
  CHECK(server.stop() == 1);
}

TEST_CASE_METHOD(CourierFixture, "we do not signal ourselves") {
  save(root / "pid", std::to_string(getpid()));
  startSignalling();
  offer("1");
  CHECK_THAT(settle(), Mentions("shareProcessNamespace"));
}

TEST_CASE_METHOD(CourierFixture, "files that cannot be written are retried, with the newest pair") {
  save(dir, "a file in the way");
  start({.certDir = dir});
  offer("1");
  offer("2");
  CHECK_THAT(settle(), Mentions("cannot write"));
  CHECK_FALSE(deliverer->filesWritten());
  fs::remove(dir);
  CHECK(settle().empty());
  CHECK(readFiles(dir)->key == "key 2");
}

TEST_CASE_METHOD(CourierFixture, "a workload is restarted once for a leaf") {
  startRestarting();
  offer("1");
  client.answer("get", workload("0", "7"));
  SECTION("by us") { CHECK(client.answer("patch").body == workload("1", "7")); }
  SECTION("by us, after its status changed") {
    client.refuse("patch", test::conflict);
    client.answer("get", workload("0", "8"));
    CHECK(client.answer("patch").body == workload("1", "8"));
  }
  SECTION("by another replica") {
    client.refuse("patch", test::conflict);
    client.answer("get", workload("1", "8"));
  }
  offer("1");
  CHECK(settle().empty());
  CHECK(client.pending("get") + client.pending("patch") == 0);
  CHECK(problems.empty());
}

TEST_CASE_METHOD(CourierFixture, "a stale replica does not roll a workload back") {
  startRestarting();
  offer("1");
  stored = "2";
  client.answer("get", workload("2", "8"));
  CHECK(client.pending("patch") == 0);
  CHECK(settle().empty());
}

TEST_CASE_METHOD(CourierFixture, "a refused restart backs off, however often the pair is offered") {
  startRestarting();
  offer("1");
  client.refuse("get", test::forbidden);
  offer("1");
  CHECK(client.pending("get") == 0);
  loop.advance(1s);
  CHECK(client.pending("get") == 1);
  CHECK_THAT(problems.at(0), Mentions("cannot restart deployment ns/web"));
}

} // namespace certkeeper::delivery
