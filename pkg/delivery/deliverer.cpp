#include "delivery/deliverer.hpp"

#include "base/log.hpp"
#include "base/text.hpp"
#include "delivery/reload.hpp"

#include <algorithm>
#include <list>

namespace certkeeper::delivery {
namespace {

constexpr Duration firstErrandRetry = 250ms;
constexpr Duration lastErrandRetry = 10s;
/// Nothing tells us when somebody deletes or changes the files.
constexpr Duration filesCheckInterval = 10s;

} // namespace

/// One step of a delivery, which a coroutine of its own tries until it succeeds.
struct Errand {
  enum class Kind { Files, Signal, Url, Restart };

  [[nodiscard]] bool busy() const { return wanted || running; }
  [[nodiscard]] bool reloads() const { return kind == Kind::Signal || kind == Kind::Url; }

  Kind kind = Kind::Files;
  /// For `Restart`: the workload, and the leaf that it is known to be marked with.
  kube::ObjectRef workload;
  std::string marked;
  /// For `Signal` and `Url`.
  ServerIs server = ServerIs::Expected;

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
      errands_.push_back({Errand::Kind::Files});
    }
    if (options_.reloadSignal) {
      errands_.push_back({Errand::Kind::Signal});
    }
    if (!options_.reloadUrl.empty()) {
      errands_.push_back({Errand::Kind::Url});
      if (auto files = readFiles(options_.certDir)) {
        loaded_ = std::move(*files);
      }
    }
    for (const auto& workload : options_.restart) {
      errands_.push_back({Errand::Kind::Restart, workload});
    }
  }

  static void start(const std::shared_ptr<State>& self) {
    for (auto& errand : self->errands_) {
      self->loop_.spawn(run(self, &errand));
    }
  }

  void stop() {
    stopped_ = true;
    changed_.notifyAll();
  }

  void offer(Pair pair) {
    const bool fresh = pair != pair_;
    pair_ = std::move(pair);
    for (auto& errand : errands_) {
      const bool due = errand.kind == Errand::Kind::Files ||
                       (errand.kind == Errand::Kind::Restart && errand.marked != pair_.fingerprint);
      // The same pair again must not cut a backoff short.
      if (due && (fresh || !errand.busy())) {
        request(errand);
      }
    }
  }

  [[nodiscard]] bool filesWritten() const { return options_.certDir.empty() || filesWritten_; }

  Task<Result<>> settle(Duration limit) {
    const auto deadline = loop_.monotonic() + limit;
    while (std::ranges::any_of(errands_, &Errand::busy)) {
      if (loop_.monotonic() >= deadline) {
        co_return unfinished(limit);
      }
      co_await changed_.waitFor(deadline - loop_.monotonic());
    }
    co_return Result<>();
  }

private:
  static Task<> run(std::shared_ptr<State> self, Errand* errand) {
    while (!self->stopped_) {
      const auto now = self->loop_.monotonic();
      const bool checksFiles = errand->kind == Errand::Kind::Files && self->filesWritten_;
      if (!errand->wanted && !checksFiles) {
        co_await self->changed_.wait();
      } else if (now < errand->notBefore) {
        co_await self->changed_.waitFor(errand->notBefore - now);
      } else {
        errand->wanted = false;
        errand->running = true;
        const auto result = co_await self->attempt(errand);
        errand->running = false;
        self->conclude(*errand, result);
      }
    }
  }

  void request(Errand& errand) {
    errand.wanted = true;
    errand.notBefore = {};
    errand.pause = 0ms;
    changed_.notifyAll();
  }

  Task<Result<>> attempt(Errand* errand) {
    switch (errand->kind) {
    case Errand::Kind::Files: co_return storeFiles();
    case Errand::Kind::Signal: co_return reloadBySignal(options_.reloadPidFile, *options_.reloadSignal, errand->server);
    case Errand::Kind::Url: co_return co_await reload(errand);
    case Errand::Kind::Restart: break;
    }
    co_return co_await restart(errand);
  }

  Task<Result<>> reload(Errand* errand) {
    const std::vector<Files> delivered{pair_.files, loaded_};
    auto result = co_await reloadByUrl(loop_, options_.reloadUrl, errand->server, delivered);
    if (result) {
      loaded_ = delivered.front();
    }
    co_return result;
  }

  Result<> storeFiles() {
    const bool reloads = std::ranges::any_of(errands_, &Errand::reloads);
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
    for (auto& errand : errands_) {
      if (errand.reloads()) {
        errand.server = serverFor(errand, first, *written);
        request(errand);
      }
    }
    return {};
  }

  [[nodiscard]] ServerIs serverFor(const Errand& errand, bool first, Written written) const {
    // A URL that does not answer may hide a running server, unless there was nothing to serve.
    if (first && errand.kind == Errand::Kind::Url && written == Written::Created) {
      return ServerIs::PerhapsNotStarted;
    }
    if (options_.serverMayWait) {
      return ServerIs::PerhapsStopped;
    }
    return first && errand.kind == Errand::Kind::Signal ? ServerIs::PerhapsNotStarted : ServerIs::Expected;
  }

  Task<Result<>> restart(Errand* errand) {
    const auto fingerprint = pair_.fingerprint;
    const LiveFingerprint whileOwnerLives = [this] { return stopped_ ? noLeaf() : liveFingerprint_(); };
    errand->marked.clear();
    const auto rollout = co_await restartWorkload(client_, errand->workload, fingerprint, whileOwnerLives);
    if (!rollout) {
      co_return rollout.error();
    }
    if (*rollout == Rollout::Started) {
      log::info("restarted for a new leaf", {{"workload", errand->workload.text()}, {"leaf", fingerprint}});
    }
    if (*rollout != Rollout::Superseded) {
      errand->marked = fingerprint;
    }
    co_return Result<>();
  }

  static Task<Result<std::string>> noLeaf() { co_return std::string(); }

  void conclude(Errand& errand, const Result<>& result) {
    changed_.notifyAll();
    if (result) {
      errand.problem.clear();
      if (errand.kind == Errand::Kind::Files) {
        errand.notBefore = loop_.monotonic() + filesCheckInterval;
      }
      if (errand.reloads() && std::ranges::none_of(errands_, [](auto& any) { return any.reloads() && any.busy(); })) {
        clearReloadOwed(options_.certDir);
      }
      return;
    }
    // If it is wanted again already, something new has come in the meantime, and need not wait.
    if (!std::exchange(errand.wanted, true)) {
      errand.pause = std::clamp(errand.pause * 2, firstErrandRetry, lastErrandRetry);
      errand.notBefore = loop_.monotonic() + errand.pause;
    }
    if (std::exchange(errand.problem, result.error().message) != result.error().message && !stopped_) {
      log::warning("cannot deliver the certificate; retrying", {{"error", errand.problem}});
      onProblem_(result.error());
    }
  }

  [[nodiscard]] Error unfinished(Duration limit) const {
    std::vector<std::string> problems;
    for (const auto& errand : errands_) {
      if (!errand.problem.empty()) {
        problems.push_back(errand.problem);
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

  std::list<Errand> errands_;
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
