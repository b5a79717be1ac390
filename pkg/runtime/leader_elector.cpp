#include "runtime/leader_elector.hpp"

#include "base/log.hpp"
#include "runtime/backoff.hpp"
#include "runtime/fault.hpp"
#include "runtime/informer.hpp"

#include <array>
#include <random>
#include <unistd.h>

namespace certkeeper::runtime {

struct SeenLease {
  LeaseRecord record;
  std::string resourceVersion;
};

namespace {

constexpr metrics::Family leaderMetric{"leader_election_master_status", "1 on the leader, 0 on a standby."};

/// Each step of a release gets little time, since a release delays the exit and only speeds up the next election.
constexpr Duration releaseTimeout = 2s;
constexpr int termsBeforeSuspension = 4;

SeenLease readLease(const Json& lease) {
  return {LeaseRecord::fromSpec(at(lease, {"spec"})), kube::resourceVersionOf(lease)};
}

kube::WriteOptions leaseCall(Duration timeout) {
  kube::WriteOptions options;
  options.timeout = timeout;
  options.bypassRateLimit = true;
  return options;
}

} // namespace

std::string uniqueIdentity() {
  std::array<char, 65> host{};
  gethostname(host.data(), host.size() - 1);
  std::random_device entropy;
  return fmt::format("{}_{:08x}{:08x}", host.data(), entropy(), entropy());
}

class LeaderElector::State {
public:
  State(async::Loop& loop, kube::Client& client, metrics::Registry& registry, ElectionOptions options,
        std::function<void()> onChange)
      : loop_(loop), client_(client), lease_(kube::resources::lease, options.leaseNamespace, options.leaseName),
        identity_(std::move(options.identity)), timing_(options.timing), onChange_(std::move(onChange)), wake_(loop),
        metric_(registry.collect([this](metrics::Scrape& scrape) {
          scrape.gauge(leaderMetric, {{"name", lease_.name}}, isLeader() ? 1 : 0);
        })) {
    watch_.emplace(loop, client, Query(lease_), readLease,
                   [this](const std::string&, const SeenLease*, const SeenLease* after) { watched(after); });
  }

  static Task<> run(std::shared_ptr<State> self) { co_await self->campaign(); }

  [[nodiscard]] bool isLeader() const { return !stopped_ && loop_.monotonic() < leadUntil_; }

  [[nodiscard]] bool leaderless() const {
    return !stopped_ && !isLeader() && failure_ && !view_.heldByOther(identity_, loop_.monotonic());
  }

  [[nodiscard]] bool suspended() const {
    return leaderless() && refusedSince_ &&
           loop_.monotonic() >= *refusedSince_ + termsBeforeSuspension * timing_.leaseDuration;
  }

  void stop() {
    stopped_ = true;
    watch_.reset();
    deadline_.reset();
    wake_.notifyAll();
  }

  Task<> release() {
    stop();
    announce();
    if (campaigning_) {
      // A claim that is still in flight could be stored after the release, so we wait for it.
      co_await wake_.waitFor(releaseTimeout);
    }
    if (std::exchange(mayHold_, false)) {
      const auto freed = co_await vacate();
      if (!freed) {
        log::warning("cannot release the lease; it will expire",
                     {{"lease", lease_.text()}, {"error", freed.error().message}});
      }
    }
  }

private:
  enum class Role { Standby, Leader, Leaderless, Suspended };

  Task<> campaign() {
    campaigning_ = true;
    while (!stopped_) {
      const auto step = nextLeaseStep(view_, identity_, loop_.monotonic());
      if (step.action == LeaseStep::Action::Wait) {
        co_await wake_.waitFor(step.wait);
      } else if (step.action == LeaseStep::Action::Read) {
        co_await read();
      } else {
        co_await claim();
      }
      if (!stopped_) {
        announce();
      }
      // Each event cuts a wait short, so something that keeps rewriting the Lease could make us spin.
      if (step.action != LeaseStep::Action::Wait) {
        const auto resumeAt = loop_.monotonic() + calls_.reserve(loop_.monotonic(), timing_.retryPeriod);
        while (!stopped_ && loop_.monotonic() < resumeAt) {
          co_await wake_.waitFor(resumeAt - loop_.monotonic());
        }
      }
    }
    campaigning_ = false;
    wake_.notifyAll();
  }

  Task<> read() {
    const auto sentAt = loop_.monotonic();
    const auto options = leaseCall(callTimeout());
    const auto lease = co_await client_.get(lease_, options);
    if (view_.current) {
      // A watch event arrived in the meantime. This reply may be older, and if it is newer the watch will bring it too.
      co_return;
    }
    if (lease) {
      observe(readLease(*lease));
    } else if (lease.error().notFound()) {
      view_.observeAbsence();
    } else {
      failed(lease.error(), sentAt);
    }
  }

  Task<> claim() {
    const auto sentAt = loop_.monotonic();
    const auto version = view_.resourceVersion;
    const auto record = claimLease(view_.record, identity_, timing_.leaseDuration, loop_.now());
    mayHold_ = true;
    const auto lease = co_await write(record, version, callTimeout());
    if (stopped_) {
      co_return;
    }
    if (lease) {
      won(readLease(*lease), sentAt);
    } else if (const auto& error = lease.error();
               error.conflict() || error.alreadyExists() || (error.notFound() && !version.empty())) {
      view_.current = false;
      // Look again at once, but only once: something that keeps editing the Lease must not make us spin.
      view_.notBefore = std::exchange(lostRace_, true) ? sentAt + timing_.retryPeriod : sentAt;
    } else {
      failed(error, sentAt);
    }
  }

  Task<kube::Reply<>> vacate() {
    const auto options = leaseCall(releaseTimeout);
    const auto lease = co_await client_.get(lease_, options);
    if (!lease) {
      co_return lease.error().notFound() ? kube::Reply<>() : kube::Reply<>(lease.error());
    }
    const auto seen = readLease(*lease);
    if (seen.record.holder == identity_) {
      const auto record = vacateLease(seen.record, loop_.now());
      const auto written = co_await write(record, seen.resourceVersion, releaseTimeout);
      if (!written) {
        co_return written.error();
      }
      log::info("released the lease", {{"lease", lease_.text()}});
    }
    co_return kube::Reply<>();
  }

  /// Creates the Lease if `version` is empty. A patch, unlike an update, keeps its labels and owners.
  Task<kube::Reply<Json>> write(const LeaseRecord& record, const std::string& version, Duration timeout) {
    Json body{{"spec", record.toSpec()}};
    if (version.empty()) {
      return client_.createNamed(lease_, std::move(body), leaseCall(timeout));
    }
    body["metadata"]["resourceVersion"] = version;
    return client_.patch(lease_, kube::PatchType::Merge, std::move(body), leaseCall(timeout));
  }

  void won(SeenLease seen, MonotonicTime sentAt) {
    // If the process was frozen past its deadline, work was refused meanwhile: the owner must hear of both changes.
    announce();
    view_.observe(std::move(seen.record), std::move(seen.resourceVersion), loop_.monotonic());
    view_.notBefore = sentAt + timing_.retryPeriod;
    forgetFailures();
    // The term counts from when the claim was sent, since other candidates may have seen it at any time after that.
    leadUntil_ = sentAt + timing_.renewDeadline;
    deadline_ = loop_.after(leadUntil_ - loop_.monotonic(), [this] { announce(); });
  }

  void failed(const kube::ApiError& error, MonotonicTime sentAt) {
    if (!sameError(failure_, error) && !stopped_) {
      log::warning(error.code == 0 ? "cannot take or renew the lease; retrying"
                                   : "cannot take or renew the lease; check that certkeeper has the roles that "
                                     "`certkeeper rbac` prints, and that no admission webhook rejects the write",
                   {{"lease", lease_.text()}, {"error", error.message}});
    }
    failure_ = error;
    // A replica that is cut off cannot tell whether another leads.
    refusedSince_ = error.code == 0 ? std::nullopt : std::optional(refusedSince_.value_or(sentAt));
    view_.notBefore = sentAt + timing_.retryPeriod;
  }

  void forgetFailures() {
    failure_.reset();
    refusedSince_.reset();
    lostRace_ = false;
  }

  void observe(SeenLease seen) {
    view_.observe(std::move(seen.record), std::move(seen.resourceVersion), loop_.monotonic());
    if (view_.record.holder != identity_) {
      leadUntil_ = {};
    }
    if (view_.heldByOther(identity_, loop_.monotonic())) {
      forgetFailures();
      if (std::exchange(loggedHolder_, view_.record.holder) != view_.record.holder) {
        log::info("standing by", {{"lease", lease_.text()}, {"holder", view_.record.holder}});
      }
    }
  }

  void watched(const SeenLease* seen) {
    if (seen != nullptr && seen->record.holder == identity_) {
      return;
    }
    // A watch event may be older than our own claim, so the leader checks by renewing the Lease at once.
    if (!isLeader()) {
      seen == nullptr ? view_.observeAbsence() : observe(*seen);
    }
    view_.notBefore = {};
    wake_.notifyAll();
  }

  [[nodiscard]] Role currentRole() const {
    if (leaderless()) {
      return suspended() ? Role::Suspended : Role::Leaderless;
    }
    return isLeader() ? Role::Leader : Role::Standby;
  }

  void announce() {
    const auto role = currentRole();
    const auto before = std::exchange(announced_, role);
    if (role == before) {
      return;
    }
    if (role == Role::Leader) {
      log::info("leading", {{"lease", lease_.text()}, {"identity", identity_}});
    } else if (role == Role::Suspended) {
      log::warning("no replica can take the lease; working without it", {{"lease", lease_.text()}});
    } else if (before == Role::Leader && !stopped_) {
      log::warning("lost the lease; standing by", {{"lease", lease_.text()}});
    }
    onChange_();
  }

  [[nodiscard]] Duration callTimeout() const { return std::max<Duration>(1s, timing_.renewDeadline / 2); }

  async::Loop& loop_;
  kube::Client& client_;
  kube::ObjectRef lease_;
  std::string identity_;
  LeaseTiming timing_;
  std::function<void()> onChange_;
  async::Condition wake_;
  metrics::Registration metric_;
  /// The watch only speeds up a takeover. Without it a standby tries to claim the Lease whenever the last term ends.
  std::optional<Informer<SeenLease>> watch_;

  TokenBucket calls_{timing_.retryPeriod / 4, 10};
  LeaseView view_;
  MonotonicTime leadUntil_;
  async::Timer deadline_;
  Role announced_ = Role::Standby;
  std::string loggedHolder_;
  std::optional<kube::ApiError> failure_;
  std::optional<MonotonicTime> refusedSince_;
  bool lostRace_ = false;
  bool mayHold_ = false;
  bool campaigning_ = false;
  bool stopped_ = false;
};

LeaderElector::LeaderElector(async::Loop& loop, kube::Client& client, metrics::Registry& registry,
                             ElectionOptions options, std::function<void()> onChange)
    : state_(std::make_shared<State>(loop, client, registry, std::move(options), std::move(onChange))) {
  loop.spawn(State::run(state_));
}

LeaderElector::~LeaderElector() { state_->stop(); }

bool LeaderElector::isLeader() const { return state_->isLeader(); }

bool LeaderElector::leaderless() const { return state_->leaderless(); }

bool LeaderElector::suspended() const { return state_->suspended(); }

Task<> LeaderElector::release() { return state_->release(); }

} // namespace certkeeper::runtime
