#include "runtime/work_queue.hpp"

#include <algorithm>
#include <ranges>

namespace certkeeper::runtime {
namespace {

constexpr metrics::Family addsMetric{"workqueue_adds_total", "Keys added to the queue."};
constexpr metrics::Family retriesMetric{"workqueue_retries_total", "Keys added again after a failure."};
constexpr metrics::Family depthMetric{"workqueue_depth", "Keys that wait for a worker."};
constexpr metrics::Family queueDurationMetric{"workqueue_queue_duration_seconds", "How long keys waited for a worker."};
constexpr metrics::Family workDurationMetric{"workqueue_work_duration_seconds", "How long the work on a key took."};
constexpr metrics::Family unfinishedMetric{"workqueue_unfinished_work_seconds",
                                           "The summed age of all work in progress."};
constexpr metrics::Family longestMetric{"workqueue_longest_running_processor_seconds",
                                        "The age of the oldest work in progress."};

constexpr Duration wallClockCheck = 1min;
/// A steady stream of urgent keys must not starve the rest.
constexpr int maxTakenInARow = 3;
/// A repair that takes longer than this is held up by something other than our own requests.
constexpr Duration repairHeadStart = 100ms;

std::vector<double> durationBounds() { return {0.001, 0.01, 0.1, 1, 10, 100, 1000}; }

double inSeconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

} // namespace

WorkQueue::WorkQueue(async::Loop& loop, metrics::Registry& registry, WorkQueueOptions options)
    : loop_(loop), options_(std::move(options)), changed_(loop), bucket_(options_.retryInterval, options_.retryBurst),
      adds_(registry.counter(addsMetric, {{"name", options_.name}})),
      retries_(registry.counter(retriesMetric, {{"name", options_.name}})),
      queueDuration_(registry.histogram(queueDurationMetric, {{"name", options_.name}}, durationBounds())),
      workDuration_(registry.histogram(workDurationMetric, {{"name", options_.name}}, durationBounds())),
      gauges_(registry.collect([this](metrics::Scrape& scrape) { report(scrape); })) {}

void WorkQueue::add(const std::string& key, Priority priority) {
  if (shuttingDown_) {
    return;
  }
  const auto [entry, added] = dirty_.try_emplace(key, Dirty{priority, loop_.monotonic(), std::nullopt});
  auto& dirty = entry->second;
  if (added) {
    adds_.increment();
    if (!processing_.contains(key)) {
      enqueue(key, dirty);
    }
  } else if (priority > dirty.priority) {
    const auto before = std::exchange(dirty.priority, priority);
    if (dirty.position) {
      keysOf(before).erase(*dirty.position);
      enqueue(key, dirty);
    }
  }
}

void WorkQueue::addAfter(const std::string& key, Duration delay, Priority priority) {
  if (delay <= 0ms) {
    add(key, priority);
  } else if (!shuttingDown_) {
    delays_.add(key, loop_.monotonic().time_since_epoch() + delay, priority);
    armTimer();
  }
}

void WorkQueue::addAt(const std::string& key, WallTime deadline, Priority priority) {
  if (!shuttingDown_) {
    deadlines_.add(key, deadline.time_since_epoch(), priority);
    armTimer();
  }
}

void WorkQueue::addRateLimited(const std::string& key, Priority priority) {
  retries_.increment();
  const auto own = backoff(++failures_[key], options_.baseDelay, options_.maxDelay);
  auto delay = std::max(own, bucket_.reserve(loop_.monotonic(), options_.maxDelay));
  if (const auto deadline = deadlines_.timeOf(key)) {
    delay = std::min(delay, std::max((WallTime(*deadline) - loop_.now()) / 2, options_.baseDelay));
  }
  addAfter(key, delay, priority);
}

void WorkQueue::retryFailed() {
  for (const auto& [key, failures] : std::exchange(failures_, {})) {
    add(key, Priority::Urgent);
  }
}

void WorkQueue::forget(const std::string& key) { failures_.erase(key); }

void WorkQueue::unschedule(const std::string& key) {
  delays_.remove(key);
  deadlines_.remove(key);
}

std::size_t WorkQueue::depth() const {
  std::size_t waiting = 0;
  for (const auto& level : levels_) {
    waiting += level.keys.size();
  }
  return waiting;
}

FairQueue& WorkQueue::nextInTurn() {
  auto waitingBelow = depth();
  for (auto& [keys, takenInARow] : levels_ | std::views::drop(1) | std::views::reverse) {
    waitingBelow -= keys.size();
    const bool inTurn = !keys.empty() && (waitingBelow == 0 || takenInARow < maxTakenInARow);
    takenInARow = inTurn && waitingBelow > 0 ? takenInARow + 1 : 0;
    if (inTurn) {
      return keys;
    }
  }
  return keysOf(Priority::Normal);
}

void WorkQueue::giveHeadStart(const std::string& key) {
  if (awaitedRepairs_.empty()) {
    headStart_ = loop_.after(repairHeadStart, [this] { endHeadStart(); });
  }
  awaitedRepairs_.insert(key);
}

void WorkQueue::endHeadStart() {
  awaitedRepairs_.clear();
  headStart_.reset();
  changed_.notifyAll();
}

std::optional<WorkItem> WorkQueue::take() {
  if (depth() == 0 || (!awaitedRepairs_.empty() && keysOf(Priority::Repair).empty())) {
    return std::nullopt;
  }
  auto key = nextInTurn().pop();
  const auto dirty = dirty_.extract(key).mapped();
  const auto now = loop_.monotonic();
  queueDuration_.observe(inSeconds(now - dirty.since));
  processing_.emplace(key, now);
  if (dirty.priority == Priority::Repair) {
    giveHeadStart(key);
  }
  return WorkItem{std::move(key), dirty.priority};
}

void WorkQueue::done(const std::string& key) {
  workDuration_.observe(inSeconds(loop_.monotonic() - processing_.at(key)));
  processing_.erase(key);
  if (awaitedRepairs_.erase(key) > 0 && awaitedRepairs_.empty()) {
    endHeadStart();
  }
  if (const auto again = dirty_.find(key); again != dirty_.end()) {
    enqueue(key, again->second);
  }
}

Task<> WorkQueue::changed() { return changed_.wait(); }

void WorkQueue::shutDown() {
  shuttingDown_ = true;
  timer_.reset();
  changed_.notifyAll();
}

Duration WorkQueue::longestRunning() const {
  Duration longest{};
  for (const auto& [key, started] : processing_) {
    longest = std::max(longest, loop_.monotonic() - started);
  }
  return longest;
}

void WorkQueue::enqueue(const std::string& key, Dirty& dirty) {
  dirty.position = keysOf(dirty.priority).push(key);
  changed_.notifyAll();
}

void WorkQueue::armTimer() {
  const auto now = loop_.monotonic();
  auto due = MonotonicTime::max();
  if (const auto delay = delays_.earliest()) {
    due = MonotonicTime(*delay);
  }
  if (const auto deadline = deadlines_.earliest()) {
    due = std::min(due, now + std::clamp(WallTime(*deadline) - loop_.now(), 0ms, wallClockCheck));
  }
  if (due != MonotonicTime::max() && (!timer_ || due < timerDue_)) {
    timerDue_ = due;
    timer_ = loop_.after(due - now, [this] { addDueKeys(); });
  }
}

void WorkQueue::addDueKeys() {
  timer_.reset();
  while (const auto item = delays_.takeDue(loop_.monotonic().time_since_epoch())) {
    add(item->key, item->priority);
  }
  while (const auto item = deadlines_.takeDue(loop_.now().time_since_epoch())) {
    add(item->key, item->priority);
  }
  armTimer();
}

void WorkQueue::report(metrics::Scrape& scrape) const {
  Duration unfinished{};
  for (const auto& [key, started] : processing_) {
    unfinished += loop_.monotonic() - started;
  }
  scrape.gauge(depthMetric, {{"name", options_.name}}, static_cast<double>(depth()));
  scrape.gauge(unfinishedMetric, {{"name", options_.name}}, inSeconds(unfinished));
  scrape.gauge(longestMetric, {{"name", options_.name}}, inSeconds(longestRunning()));
}

} // namespace certkeeper::runtime
