#include "delivery/deliverer.hpp"

#include "base/log.hpp"
#include "base/text.hpp"
#include "delivery/reload.hpp"

#include <algorithm>
#include <list>

namespace certkeeper::delivery {
namespace {

constexpr Duration firstJobRetry = 250ms;
constexpr Duration lastJobRetry = 10s;
/// The files are polled, to notice when somebody deletes or changes them.
constexpr Duration filesCheckInterval = 10s;

} // namespace

/// One step of a delivery, which a coroutine of its own tries until it succeeds.
struct Job {
  enum class Kind { Files, Signal, Url, Restart };

  [[nodiscard]] bool busy() const { return wanted || running; }
  [[nodiscard]] bool reloads() const { return kind == Kind::Signal || kind == Kind::Url; }

  Kind kind = Kind::Files;
  /// For `Restart`: the workload, and the leaf that it is known to be marked with.
  kube::ObjectRef workload;
  std::string marked;
  /// For `Signal` and `Url`.
  ServerState server = ServerState::Running;

  bool wanted = false;
  bool running = false;
  MonotonicTime notBefore;
  Duration pause{};
  std::string problem;
};

class Deliverer::State {
public:
  State(async::Loop& loop, kube::Client& client, Options options, LiveFingerprint liveFingerprint, OnProblem onProblem)
      : loop_(loop), client_(client), options_(std::move(options)), liveFingerprint_(std::move(liveFingerprint)),
        onProblem_(std::move(onProblem)), changed_(loop) {
    if (!options_.certDir.empty()) {
      jobs_.push_back({Job::Kind::Files});
    }
    if (options_.reloadSignal) {
      jobs_.push_back({Job::Kind::Signal});
    }
    if (!options_.reloadUrl.empty()) {
      jobs_.push_back({Job::Kind::Url});
      if (auto files = readFiles(options_.certDir)) {
        loaded_ = std::move(*files);
      }
    }
    for (const auto& workload : options_.restart) {
      jobs_.push_back({Job::Kind::Restart, workload});
    }
  }

  static void start(const std::shared_ptr<State>& self) {
    for (auto& job : self->jobs_) {
      self->loop_.spawn(run(self, &job));
    }
  }

  void stop() {
    stopped_ = true;
    changed_.notifyAll();
  }

  void offer(Pair pair) {
    const bool fresh = pair != pair_;
    pair_ = std::move(pair);
    for (auto& job : jobs_) {
      const bool due =
          job.kind == Job::Kind::Files || (job.kind == Job::Kind::Restart && job.marked != pair_.fingerprint);
      // Offering the same certificate again must not end a backoff early.
      if (due && (fresh || !job.busy())) {
        request(job);
      }
    }
  }

  [[nodiscard]] bool filesWritten() const { return options_.certDir.empty() || filesWritten_; }

  Task<Result<>> settle(Duration limit) {
    const auto deadline = loop_.monotonic() + limit;
    while (std::ranges::any_of(jobs_, &Job::busy)) {
      if (loop_.monotonic() >= deadline) {
        co_return unfinished(limit);
      }
      co_await changed_.waitFor(deadline - loop_.monotonic());
    }
    co_return Result<>();
  }

private:
  static Task<> run(std::shared_ptr<State> self, Job* job) {
    while (!self->stopped_) {
      const auto now = self->loop_.monotonic();
      const bool checksFiles = job->kind == Job::Kind::Files && self->filesWritten_;
      if (!job->wanted && !checksFiles) {
        co_await self->changed_.wait();
      } else if (now < job->notBefore) {
        co_await self->changed_.waitFor(job->notBefore - now);
      } else {
        job->wanted = false;
        job->running = true;
        const auto result = co_await self->attempt(job);
        job->running = false;
        self->finish(*job, result);
      }
    }
  }

  void request(Job& job) {
    job.wanted = true;
    job.notBefore = {};
    job.pause = 0ms;
    changed_.notifyAll();
  }

  Task<Result<>> attempt(Job* job) {
    switch (job->kind) {
    case Job::Kind::Files: co_return storeFiles();
    case Job::Kind::Signal: co_return reloadBySignal(options_.reloadPidFile, *options_.reloadSignal, job->server);
    case Job::Kind::Url: co_return co_await reload(job);
    case Job::Kind::Restart: break;
    }
    co_return co_await restart(job);
  }

  Task<Result<>> reload(Job* job) {
    const std::vector<Files> delivered{pair_.files, loaded_};
    auto result = co_await reloadByUrl(loop_, options_.reloadUrl, job->server, delivered);
    if (result) {
      loaded_ = delivered.front();
    }
    co_return result;
  }

  Result<> storeFiles() {
    const bool reloads = std::ranges::any_of(jobs_, &Job::reloads);
    const auto written = writeFiles(options_.certDir, pair_.files, {options_.fileMode, loop_.now(), reloads});
    if (!written) {
      return written.error();
    }
    const bool first = !std::exchange(filesWritten_, true);
    if (*written != Written::Unchanged) {
      log::info("wrote the certificate's files", {{"dir", options_.certDir}, {"leaf", pair_.fingerprint}});
    } else if (!first || !reloadOwed(options_.certDir)) {
      return {};
    }
    for (auto& job : jobs_) {
      if (job.reloads()) {
        job.server = serverFor(job, first, *written);
        request(job);
      }
    }
    return {};
  }

  [[nodiscard]] ServerState serverFor(const Job& job, bool first, Written written) const {
    // If there were no files before, the server cannot have started, so its URL need not answer.
    if (first && job.kind == Job::Kind::Url && written == Written::Created) {
      return ServerState::MaybeNotStarted;
    }
    if (options_.serverMayWait) {
      return ServerState::MaybeStopped;
    }
    return first && job.kind == Job::Kind::Signal ? ServerState::MaybeNotStarted : ServerState::Running;
  }

  Task<Result<>> restart(Job* job) {
    const auto fingerprint = pair_.fingerprint;
    const LiveFingerprint unlessStopped = [this] { return stopped_ ? noLeaf() : liveFingerprint_(); };
    job->marked.clear();
    const auto rollout = co_await restartWorkload(client_, job->workload, fingerprint, unlessStopped);
    if (!rollout) {
      co_return rollout.error();
    }
    if (*rollout == Rollout::Started) {
      log::info("restarted the workload for a new leaf", {{"workload", job->workload.text()}, {"leaf", fingerprint}});
    }
    if (*rollout != Rollout::Superseded) {
      job->marked = fingerprint;
    }
    co_return Result<>();
  }

  static Task<Result<std::string>> noLeaf() { co_return std::string(); }

  void finish(Job& job, const Result<>& result) {
    changed_.notifyAll();
    if (result) {
      job.problem.clear();
      if (job.kind == Job::Kind::Files) {
        job.notBefore = loop_.monotonic() + filesCheckInterval;
      }
      if (job.reloads() && std::ranges::none_of(jobs_, [](auto& any) { return any.reloads() && any.busy(); })) {
        clearReloadOwed(options_.certDir);
      }
      return;
    }
    // If a new pair arrived during the attempt, the job runs again without a backoff.
    if (!std::exchange(job.wanted, true)) {
      job.pause = std::clamp(job.pause * 2, firstJobRetry, lastJobRetry);
      job.notBefore = loop_.monotonic() + job.pause;
    }
    if (std::exchange(job.problem, result.error().message) != result.error().message && !stopped_) {
      log::warning("cannot deliver the certificate; retrying", {{"error", job.problem}});
      onProblem_(result.error());
    }
  }

  [[nodiscard]] Error unfinished(Duration limit) const {
    std::vector<std::string> problems;
    for (const auto& job : jobs_) {
      if (!job.problem.empty()) {
        problems.push_back(job.problem);
      }
    }
    return problems.empty() ? fail("a reload or a restart got no answer within {}", formatDuration(limit))
                            : Error{join(problems, "; also, ")};
  }

  async::Loop& loop_;
  kube::Client& client_;
  Options options_;
  LiveFingerprint liveFingerprint_;
  OnProblem onProblem_;
  async::Condition changed_;

  std::list<Job> jobs_;
  Pair pair_;
  /// The files that the server behind the reload URL loaded last, as far as we know.
  Files loaded_;
  bool filesWritten_ = false;
  bool stopped_ = false;
};

Deliverer::Deliverer(async::Loop& loop, kube::Client& client, Options options, LiveFingerprint liveFingerprint,
                     OnProblem onProblem)
    : state_(
          std::make_shared<State>(loop, client, std::move(options), std::move(liveFingerprint), std::move(onProblem))) {
  State::start(state_);
}

Deliverer::~Deliverer() { state_->stop(); }

void Deliverer::offer(Pair pair) { state_->offer(std::move(pair)); }

bool Deliverer::filesWritten() const { return state_->filesWritten(); }

Task<Result<>> Deliverer::settle(Duration limit) { return state_->settle(limit); }

} // namespace certkeeper::delivery
