#include "runtime/event_recorder.hpp"

#include "base/log.hpp"
#include "base/text.hpp"
#include "runtime/backoff.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace certkeeper::runtime {

struct EventSeries {
  [[nodiscard]] bool unsent() const { return count > countSent; }

  /// When the first Event occurred, in nanoseconds and unique; it makes the name.
  std::int64_t id = 0;
  WallTime last;
  MonotonicTime lastSeen;
  int count = 0;
  int countSent = 0;
  bool stored = false;
  int failures = 0;
  MonotonicTime notBefore;
};

namespace {

constexpr std::size_t maxSeries = 1000;
constexpr std::size_t maxNoteBytes = 1024;
constexpr std::size_t maxInstanceBytes = 128;
constexpr int maxEventTries = 12;
constexpr Duration firstEventRetry = 500ms;
constexpr Duration lastEventRetry = 10s;
/// The least time between two updates of a series.
constexpr Duration seriesUpdates = 1min;
/// An Event that comes again after this long starts a new series.
constexpr Duration seriesIdle = 6min;
constexpr Duration eventInterval = 50ms;
constexpr int eventBurst = 100;

kube::ObjectRef eventRef(const Event& event, const EventSeries& series) {
  auto name = fmt::format("{}.{:x}", event.regarding.name, series.id);
  if (!kube::isDnsSubdomain(name)) {
    name = fmt::format("{}.{:x}", kube::fieldManager, series.id);
  }
  return {kube::resources::event, event.regarding.ns.empty() ? "default" : event.regarding.ns, std::move(name)};
}

Json seriesJson(const EventSeries& series) {
  return {{"count", series.count}, {"lastObservedTime", formatTime(series.last, TimePrecision::Microseconds)}};
}

Json eventJson(const Event& event, const EventSeries& series, const std::string& instance) {
  const auto ref = eventRef(event, series);
  const auto& subject = event.regarding;
  const WallTime first(std::chrono::floor<Duration>(std::chrono::nanoseconds(series.id)));
  Json json{{"apiVersion", ref.resource.apiVersion()},
            {"kind", ref.resource.kind},
            {"metadata", {{"name", ref.name}, {"namespace", ref.ns}}},
            {"eventTime", formatTime(first, TimePrecision::Microseconds)},
            {"reportingController", kube::fieldManager},
            {"reportingInstance", instance},
            {"type", event.type == Event::Type::Warning ? "Warning" : "Normal"},
            {"reason", event.reason},
            {"action", event.action},
            {"note", event.note},
            {"regarding",
             {{"apiVersion", subject.resource.apiVersion()},
              {"kind", subject.resource.kind},
              {"namespace", subject.ns},
              {"name", subject.name},
              {"uid", event.uid}}}};
  if (series.count > 1) {
    json["series"] = seriesJson(series);
  }
  return json;
}

} // namespace

class EventRecorder::State {
public:
  State(async::Loop& loop, kube::Client& client, const std::string& instance)
      : loop_(loop), client_(client), instance_(shorten(instance, maxInstanceBytes)), wake_(loop), progress_(loop) {}

  static Task<> run(std::shared_ptr<State> self) { co_await self->sendAll(); }

  void stop() {
    stopped_ = true;
    wake_.notifyAll();
  }

  void record(Event event) {
    event.note = shorten(printable(event.note), maxNoteBytes);
    const auto now = loop_.monotonic();
    std::erase_if(series_,
                  [now](const auto& old) { return !old.second.unsent() && now - old.second.lastSeen > seriesIdle; });
    if (!series_.contains(event) && !makeRoom()) {
      log::debug("too many unsent Events; dropped one", {{"reason", event.reason}});
      return;
    }
    auto& series = series_[std::move(event)];
    if (series.count++ == 0) {
      series.id = nextId();
    }
    series.last = loop_.now();
    series.lastSeen = now;
    wake_.notifyAll();
  }

  Task<> flush(Duration limit) {
    const auto deadline = loop_.monotonic() + limit;
    flushing_ = true;
    for (auto& [event, series] : series_) {
      series.notBefore = {};
    }
    wake_.notifyAll();
    while (nextUnsent() != series_.end() && loop_.monotonic() < deadline) {
      co_await progress_.waitFor(deadline - loop_.monotonic());
    }
    flushing_ = false;
  }

private:
  /// A series that is unsent is never erased, so it stays valid while it is being sent.
  using SeriesMap = std::map<Event, EventSeries>;

  Task<> sendAll() {
    while (!stopped_) {
      const auto next = nextUnsent();
      if (next == series_.end()) {
        co_await wake_.wait();
        continue;
      }
      const auto due = std::max(next->second.notBefore, flushing_ ? MonotonicTime() : pausedUntil_);
      if (const auto now = loop_.monotonic(); due > now) {
        co_await wake_.waitFor(due - now);
        continue;
      }
      co_await send(next);
      pausedUntil_ = loop_.monotonic() + bucket_.reserve(loop_.monotonic(), eventInterval);
      progress_.notifyAll();
    }
  }

  Task<> send(SeriesMap::iterator entry) {
    auto& series = entry->second;
    const auto count = series.count;
    const auto reply = co_await write(entry->first, series);
    if (reply) {
      series.stored = true;
    } else if (!series.stored && reply.error().alreadyExists()) {
      // An earlier attempt was stored after all. Any repeats since then still have to be sent.
      series.stored = true;
      series.countSent = 1;
      co_return;
    } else if (series.stored && reply.error().notFound() && ++series.failures < maxEventTries) {
      // Events expire, so a long series is made again.
      series.stored = false;
      co_return;
    } else if (reply.error().transient() && ++series.failures < maxEventTries) {
      series.notBefore = loop_.monotonic() + backoff(series.failures, firstEventRetry, lastEventRetry);
      co_return;
    } else {
      reportDropped(entry->first, reply.error());
    }
    series.countSent = count;
    series.failures = 0;
    series.notBefore = loop_.monotonic() + (count > 1 && !flushing_ ? seriesUpdates : 0ms);
  }

  Task<kube::Reply<Json>> write(const Event& event, const EventSeries& series) {
    kube::WriteOptions options;
    options.timeout = 10s;
    options.bypassRateLimit = true;
    const auto ref = eventRef(event, series);
    if (series.stored) {
      return client_.patch(ref, kube::PatchType::Merge, {{"series", seriesJson(series)}}, options);
    }
    return client_.create(ref.resource, ref.ns, eventJson(event, series, instance_), options);
  }

  void reportDropped(const Event& event, const kube::ApiError& error) {
    const bool expected = error.namespaceTerminating() || error.notFound();
    const bool isNew = !expected && reportedCodes_.insert(error.code).second;
    log::write(isNew ? log::Level::Warning : log::Level::Debug,
               error.forbidden() ? "cannot record Events: grant create and patch on events in the group events.k8s.io"
                                 : "cannot record an Event",
               {{"regarding", event.regarding.text()}, {"error", error.message}});
  }

  /// The unsent series that is due first; of equals, the oldest.
  SeriesMap::iterator nextUnsent() {
    const auto next = std::ranges::min_element(series_, {}, [](const auto& entry) {
      return std::tuple(!entry.second.unsent(), entry.second.notBefore, entry.second.id);
    });
    return next != series_.end() && next->second.unsent() ? next : series_.end();
  }

  /// Forgets the stalest series that is sent, if the limit is reached.
  bool makeRoom() {
    if (series_.size() < maxSeries) {
      return true;
    }
    const auto stalest = std::ranges::min_element(
        series_, {}, [](const auto& entry) { return std::pair(entry.second.unsent(), entry.second.lastSeen); });
    if (stalest->second.unsent()) {
      return false;
    }
    series_.erase(stalest);
    return true;
  }

  /// The clock has milliseconds. The lower digits are random, so that replicas choose different names.
  std::int64_t nextId() {
    const auto now = std::chrono::nanoseconds(loop_.now().time_since_epoch()).count();
    lastId_ = std::max(lastId_ + 1, now + static_cast<std::int64_t>(loop_.random() * 1e6));
    return lastId_;
  }

  async::Loop& loop_;
  kube::Client& client_;
  std::string instance_;
  async::Condition wake_;
  async::Condition progress_;

  SeriesMap series_;
  std::int64_t lastId_ = 0;
  TokenBucket bucket_{eventInterval, eventBurst};
  MonotonicTime pausedUntil_;
  std::set<int> reportedCodes_;
  bool flushing_ = false;
  bool stopped_ = false;
};

EventRecorder::EventRecorder(async::Loop& loop, kube::Client& client, std::string instance)
    : state_(std::make_shared<State>(loop, client, instance)) {
  loop.spawn(State::run(state_));
}

EventRecorder::~EventRecorder() { state_->stop(); }

void EventRecorder::record(Event event) { state_->record(std::move(event)); }

Task<> EventRecorder::flush(Duration limit) { return state_->flush(limit); }

} // namespace certkeeper::runtime
