#include "runtime/reflector.hpp"

#include "base/log.hpp"
#include "base/text.hpp"
#include "runtime/backoff.hpp"
#include "runtime/fault.hpp"
#include "runtime/sink.hpp"
#include "runtime/watch_monitor.hpp"

#include <set>

namespace certkeeper::runtime {

/// What to do when a watch has ended.
enum class Recovery { Rewatch, PauseAndRewatch, PauseAndRelist };

namespace {

// Jitter makes each pause up to twice as long.
constexpr Duration firstListRetry = 100ms;
constexpr Duration lastListRetry = 15s;
/// Retries cost nothing to a server that is down, so they stay frequent and work resumes soon after it is back.
constexpr Duration lastOutageRetry = 2s;
/// A watch that ends sooner than this without an event counts as failed.
constexpr Duration shortestWatch = 1s;
/// A watch that lasts this long resets the backoff.
constexpr Duration healthyWatch = 10s;
/// A page that fails after this long may be too large to send in time. Pages grow again while they are quick.
constexpr Duration slowPage = 20s;
constexpr Duration quickPage = 2s;
constexpr std::size_t maxSkippedNames = 256;

/// A watch resumes only after a 429. After an outage etcd may have been restored, and a watch from a version that it
/// has not reached yet would never send an event.
Recovery recoveryFrom(const kube::ApiError& error) {
  return error.tooManyRequests() ? Recovery::PauseAndRewatch : Recovery::PauseAndRelist;
}

std::optional<kube::ApiError> checkPage(const Json& page, const kube::ListOptions& options) {
  using enum kube::ApiError::Kind;
  // Taking some proxy's JSON for an empty list would report every object as deleted.
  if (kube::resourceVersionOf(page).empty()) {
    return kube::ApiError(BadReply, "the reply to a list has no resourceVersion");
  }
  if (!options.continueToken.empty() && stringAt(page, {"metadata", "continue"}) == options.continueToken) {
    return kube::ApiError(BadReply, "the reply to a list repeats its continue token");
  }
  return std::nullopt;
}

log::Fields describeQuery(const Query& query) {
  log::Fields fields{{"resource", query.resource.plural}};
  const auto& selection = query.selection;
  for (const log::Field& field : {log::Field{"namespace", selection.ns}, log::Field{"fields", selection.fieldSelector},
                                  log::Field{"labels", selection.labelSelector}}) {
    if (!field.value.empty()) {
      fields.push_back(field);
    }
  }
  return fields;
}

} // namespace

Query::Query(kube::Resource kind, std::string ns) : resource(std::move(kind)) {
  if (resource.namespaced) {
    selection.ns = std::move(ns);
  }
}

Query::Query(const kube::ObjectRef& object) : Query(object.resource, object.ns) {
  selection.fieldSelector = kube::selectName(object.name);
}

class Reflector::State {
public:
  State(async::Loop& loop, kube::Client& client, Query query, std::shared_ptr<Sink> sink,
        std::function<void()> onStatus)
      : loop_(loop), client_(client), query_(std::move(query)), sink_(std::move(sink)), onStatus_(std::move(onStatus)),
        pause_(loop) {}

  static Task<> run(std::shared_ptr<State> self) { co_await self->follow(); }

  void stop() {
    stopped_ = true;
    health_.reset();
    sink_->mute();
    pause_.notifyAll();
    if (stream_) {
      stream_->cancel();
    }
  }

  [[nodiscard]] bool synced() const { return synced_; }
  [[nodiscard]] const std::optional<kube::ApiError>& lastError() const { return lastError_; }

private:
  enum class Phase { List, Watch };

  Task<> follow() {
    bool listed = false;
    while (!stopped_) {
      if (!listed) {
        listed = co_await list();
      }
      auto recovery = Recovery::PauseAndRelist;
      if (listed && !stopped_) {
        recovery = co_await watch();
      }
      listed = recovery != Recovery::PauseAndRelist;
      if (recovery != Recovery::Rewatch && health_ && !health_->failingSince) {
        health_->failingSince = loop_.monotonic();
      }
      const auto pause = recovery == Recovery::Rewatch ? rewatches_.reserve(loop_.monotonic(), 1s) : nextBackoff();
      if (pause > 0ms && !stopped_) {
        co_await pause_.waitFor(pause);
      }
    }
  }

  /// Outages have their own counter, so that a long outage does not lengthen the pause after the 403 that a starting
  /// API server may send.
  Duration nextBackoff() {
    const bool outage = lastError_ && (lastError_->transport() || lastError_->code >= 500);
    const auto pause = outage ? backoff(++outages_, firstListRetry, lastOutageRetry)
                              : backoff(++failures_, firstListRetry, lastListRetry);
    return std::chrono::floor<Duration>(pause * (1 + loop_.random()));
  }

  /// A query for one named object fails instead, so that the object counts as unreadable and not as absent.
  [[nodiscard]] bool skipsUnusable() const { return !query_.selection.fieldSelector.starts_with(kube::selectName("")); }

  Task<bool> list() {
    kube::ListOptions options(query_.selection);
    options.limit = query_.pageSize;
    if (skipsUnusable()) {
      options.onItem = [this](const Json& object, const std::string& defect) { addListed(object, defect); };
    }
    for (bool more = true; more;) {
      if (options.continueToken.empty()) {
        sink_->beginList();
      }
      const auto began = loop_.monotonic();
      const auto page = co_await client_.list(query_.resource, options);
      const auto took = loop_.monotonic() - began;
      const auto error = page ? checkPage(*page, options) : std::optional(page.error());
      if (stopped_) {
        co_return false;
      }
      if (error) {
        failed(Phase::List, *error);
        if (took >= slowPage && error->transient() && options.shrinkPage()) {
          continue;
        }
        co_return false;
      }
      if (took < quickPage) {
        options.limit = std::min(2 * options.limit, query_.pageSize);
      }
      for (const auto& object : itemsAt(*page, {"items"})) {
        sink_->addListed(object);
      }
      version_ = kube::resourceVersionOf(*page);
      options.continueToken = stringAt(*page, {"metadata", "continue"});
      more = !options.continueToken.empty();
    }
    sink_->endList(version_);
    succeeded(Phase::List);
    co_return true;
  }

  void addListed(const Json& object, const std::string& defect) {
    if (stopped_) {
      return;
    }
    if (defect.empty()) {
      sink_->addListed(object);
    } else {
      sink_->skipListed(object);
      warnOfSkipped(object, defect);
    }
  }

  void warnOfSkipped(const Json& object, const std::string& defect) {
    if (skipped_.size() > maxSkippedNames) {
      skipped_.clear();
    }
    const kube::ObjectRef ref(query_.resource, kube::namespaceOf(object), kube::nameOf(object));
    if (const auto name = shorten(ref.text(), 400); skipped_.insert(name).second) {
      log::warning("skipping an object that cannot be read; make it smaller, or delete it",
                   {{"object", name}, {"error", "it is " + defect}});
    }
  }

  Task<Recovery> watch() {
    const kube::WatchOptions options(query_.selection, version_);
    auto opened = co_await client_.watch(query_.resource, options);
    if (!opened) {
      failed(Phase::Watch, opened.error());
      co_return recoveryFrom(opened.error());
    }
    stream_ = std::move(*opened);
    succeeded(Phase::Watch);

    const auto began = loop_.monotonic();
    const auto ending = co_await readEvents();
    stream_.reset();
    const auto lasted = loop_.monotonic() - began;
    if (lasted >= healthyWatch) {
      failures_ = outages_ = 0;
      streamError_.reset();
    }
    if (!ending && !ending.error().transport()) {
      streamFailed(ending.error());
      co_return recoveryFrom(ending.error());
    }
    const bool worked = lasted >= shortestWatch || version_ != options.resourceVersion;
    co_return worked ? Recovery::Rewatch : Recovery::PauseAndRelist;
  }

  Task<kube::Reply<>> readEvents() {
    while (!stopped_) {
      const auto event = co_await stream_->next();
      if (!event) {
        co_return event.error();
      }
      if (!*event || stopped_) {
        break;
      }
      const auto& [type, object, defect] = **event;
      auto version = kube::resourceVersionOf(object);
      if (version.empty()) {
        co_return kube::ApiError(kube::ApiError::Kind::BadReply, "a watch event has no resourceVersion");
      }
      version_ = std::move(version);
      if (!defect.empty() && type != kube::WatchEvent::Type::Deleted) {
        if (!skipsUnusable()) {
          co_return kube::ApiError(kube::ApiError::Kind::BadReply, "a watch event is " + defect);
        }
        warnOfSkipped(object, defect);
        continue;
      }
      switch (type) {
      case kube::WatchEvent::Type::Added:
      case kube::WatchEvent::Type::Modified: sink_->update(object); break;
      case kube::WatchEvent::Type::Deleted: sink_->remove(object); break;
      case kube::WatchEvent::Type::Bookmark: sink_->bookmark(version_); break;
      }
    }
    co_return kube::Reply<>();
  }

  void succeeded(Phase phase) {
    // A successful list does not prove that we may watch.
    const bool recovered = lastError_ && (phase == Phase::Watch || failedPhase_ == Phase::List);
    if (recovered) {
      lastError_.reset();
      log::info("watching again", describeQuery(query_));
    }
    tellMonitor(phase, recovered);
    if (!std::exchange(synced_, true) || recovered) {
      announceStatus();
    }
  }

  void tellMonitor(Phase phase, bool recovered) {
    if (query_.monitor == nullptr || stopped_) {
      return;
    }
    if (!health_) {
      const auto& selection = query_.selection;
      health_ = query_.monitor->add(join({query_.resource.plural, selection.labelSelector, selection.fieldSelector}));
    }
    if (phase == Phase::Watch) {
      health_->failingSince.reset();
    }
    if (recovered) {
      query_.monitor->reportRecovery();
    }
  }

  void failed(Phase phase, const kube::ApiError& error) {
    // An expired version is routine, and the next list fixes it.
    if (stopped_ || error.gone()) {
      return;
    }
    const bool isNew = !sameError(lastError_, error);
    lastError_ = error;
    failedPhase_ = phase;
    if (isNew) {
      if (query_.optional && error.notFound()) {
        health_.reset();
      } else if (synced_ || !error.forbidden() || !query_.ownerReportsDenial) {
        warn(phase == Phase::List ? "cannot list; retrying" : "cannot watch; retrying", error);
      }
      announceStatus();
    }
  }

  /// Only logs. The relist that follows sets `lastError` if the objects are unreadable.
  void streamFailed(const kube::ApiError& error) {
    if (!error.gone() && !sameError(streamError_, error)) {
      streamError_ = error;
      warn("a watch failed; retrying", error);
    }
  }

  void warn(std::string_view message, const kube::ApiError& error) const {
    auto fields = describeQuery(query_);
    fields.push_back({"error", error.message});
    log::warning(message, fields);
  }

  void announceStatus() const {
    if (onStatus_ && !stopped_) {
      onStatus_();
    }
  }

  async::Loop& loop_;
  kube::Client& client_;
  Query query_;
  std::shared_ptr<Sink> sink_;
  std::function<void()> onStatus_;
  async::Condition pause_;

  std::unique_ptr<kube::WatchStream> stream_;
  std::string version_;
  int failures_ = 0;
  int outages_ = 0;
  /// Paces watches that each bring an event and end at once.
  TokenBucket rewatches_{1s, 5};
  bool stopped_ = false;
  bool synced_ = false;
  std::optional<kube::ApiError> lastError_;
  Phase failedPhase_ = Phase::List;
  std::optional<kube::ApiError> streamError_;
  std::set<std::string> skipped_;
  std::shared_ptr<WatchMonitor::Status> health_;
};

Reflector::Reflector(async::Loop& loop, kube::Client& client, Query query, std::shared_ptr<Sink> sink,
                     std::function<void()> onStatus)
    : state_(std::make_shared<State>(loop, client, std::move(query), std::move(sink), std::move(onStatus))) {
  loop.spawn(State::run(state_));
}

Reflector::~Reflector() { state_->stop(); }

bool Reflector::synced() const { return state_->synced(); }

const std::optional<kube::ApiError>& Reflector::lastError() const { return state_->lastError(); }

} // namespace certkeeper::runtime
