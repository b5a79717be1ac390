#include "async/concurrently.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "cli/status/assignment.hpp"
#include "cli/status/rotate_steps.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace certkeeper::status {
namespace {

/// Each may wait seconds for a server that cannot be reached.
constexpr std::size_t concurrentRotations = 16;

struct RotationJob {
  enum class Outcome { Open, Rotated, Started, Unanswered, Blocked, WouldFinish, WouldStall, Unpredictable, Failed };

  ListItem item;
  Assignment assignment;
  RotateOptions options;
  Outcome outcome = Outcome::Open;
  /// Set from the request until its outcome is known.
  std::optional<Tracker> tracker;
};

RotationJob::Outcome previewOutcome(Forecast::Ending ending) {
  switch (ending) {
  case Forecast::Ending::Finishes: return RotationJob::Outcome::WouldFinish;
  case Forecast::Ending::Stalls: return RotationJob::Outcome::WouldStall;
  case Forecast::Ending::Unknown: break;
  }
  return RotationJob::Outcome::Unpredictable;
}

class BulkRotation {
public:
  BulkRotation(async::Loop& loop, kube::Client& client, RotateOptions options, std::vector<ListItem> items)
      : loop_(loop), client_(client), options_(std::move(options)) {
    const auto assignments = assignRequests(items, options_.request);
    for (std::size_t index = 0; index < items.size(); ++index) {
      auto own = options_;
      own.prefix = items[index].text() + ": ";
      own.query = options_.query.common();
      own.query.ns = items[index].ns;
      own.query.given.tlsSecret = items[index].tlsSecret;
      selected_.insert(items[index].key());
      jobs_.push_back({std::move(items[index]), assignments[index], std::move(own)});
    }
  }

  Task<Result<>> run() {
    const async::IndexedWork startOne = [this](std::size_t index) { return start(jobs_[index]); };
    co_await async::concurrently(loop_, jobs_.size(), concurrentRotations, startOne);
    for (auto& job : jobs_) {
      if (job.outcome == Outcome::Open && !job.assignment.follows) {
        job.tracker.emplace(loop_.monotonic());
      }
    }
    while (std::ranges::any_of(jobs_, [](const RotationJob& job) { return job.tracker.has_value(); })) {
      const auto rest = co_await poll();
      co_await loop_.sleep(rest);
    }
    co_await settleFollowers();
    const async::IndexedWork checkOne = [this](std::size_t index) { return check(jobs_[index]); };
    co_await async::concurrently(loop_, jobs_.size(), concurrentRotations, checkOne);
    co_return summarize();
  }

private:
  using Outcome = RotationJob::Outcome;
  using JobsByKey = std::map<std::string, RotationJob*>;

  static void markFailed(RotationJob& job, const Error& error) {
    job.outcome = Outcome::Failed;
    log::error(error.message.starts_with(job.item.text() + ' ') ? error.message : job.options.prefix + error.message);
  }

  Task<> start(RotationJob& job) {
    const auto& [kind, follows] = std::tie(job.assignment.kind, job.assignment.follows);
    if (follows) {
      job.options.say(
          fmt::format("{} its new CA from {}", options_.dryRun ? "would get" : "gets", jobs_[*follows].item.text()));
      Checks checks;
      checkTargets(*job.item.inspection, checks);
      warnOf(checks, job.options);
      co_return;
    }
    if (!kind) {
      markFailed(job, kind.error());
      co_return;
    }
    if (options_.dryRun) {
      job.outcome = previewOutcome(previewRotation(*job.item.inspection, job.options, *kind));
      co_return;
    }
    const auto secret = co_await annotate(loop_, client_, job.options, job.item.inspection);
    if (!secret) {
      markFailed(job, secret.error());
      co_return;
    }
    job.options.say(options_.request.kind == rotation::Request::Kind::Ca ? "asked for a new CA"
                                                                         : "asked for a new leaf");
    reportChecks(*job.item.inspection, job.options);
  }

  /// Inspects these certificates again, in one listing.
  Task<> refresh(const JobsByKey& open) {
    const ItemFilter isOpen = [&open](const ListItem& item) { return open.contains(item.key()); };
    auto listing = co_await inspectAll(loop_, client_, options_.query, isOpen);
    for (const auto& [key, job] : open) {
      job->item.inspection = listing ? fail("secret {} cannot be found any more", key) : listing.error();
    }
    for (std::size_t index = 0; listing && listing->secretsDenial.empty() && index < listing->items.size(); ++index) {
      // Of several resources that name one Secret, only its owner can be inspected.
      if (auto& inspection = open.at(listing->items[index].key())->item.inspection; !inspection) {
        inspection = std::move(listing->items[index].inspection);
      }
    }
  }

  /// Reads all the open certificates, and returns how long to sleep before the next poll.
  Task<Duration> poll() {
    const auto began = loop_.monotonic();
    JobsByKey open;
    for (auto& job : jobs_) {
      if (job.tracker) {
        open[job.item.key()] = &job;
      }
    }
    co_await refresh(open);
    // One operator works through them in turn, so the last is not late while others still advance.
    const bool advanced = std::ranges::any_of(jobs_, [](const RotationJob& job) {
      return job.tracker && job.tracker->hasAdvanced(job.options, job.item.inspection);
    });
    std::optional<Duration> rest;
    for (const auto& [key, job] : open) {
      if (advanced) {
        job->tracker->restartTimeout(loop_.monotonic());
      }
      track(*job);
      if (job->tracker) {
        const auto own = job->tracker->rest(loop_.now(), loop_.monotonic() - began);
        rest = std::min(own, rest.value_or(own));
      }
    }
    co_return rest.value_or(0ms);
  }

  void track(RotationJob& job) {
    const auto& inspection = job.item.inspection;
    const bool shared = inspection && inspection->sharing.ca && concernsMembers(*inspection, job.options.request);
    switch (job.tracker->see(loop_, job.options, inspection, shared)) {
    case Tracker::Verdict::Open: return;
    case Tracker::Verdict::Finished: job.outcome = Outcome::Rotated; break;
    case Tracker::Verdict::Started: job.outcome = Outcome::Started; break;
    case Tracker::Verdict::Unanswered: job.outcome = Outcome::Unanswered; break;
    case Tracker::Verdict::Blocked: job.outcome = Outcome::Blocked; break;
    case Tracker::Verdict::TimedOut: markFailed(job, job.tracker->timeoutError(job.options)); break;
    }
    job.tracker.reset();
  }

  Task<> check(RotationJob& job) {
    if (job.outcome != Outcome::Rotated) {
      co_return;
    }
    auto& inspection = job.item.inspection;
    if (!inspection) {
      markFailed(job, fail("it has a leaf from the new CA, but its targets and servers cannot be checked: {}",
                           inspection.error().message));
      co_return;
    }
    // The CA's owner warns of the other certificates' servers, unless each of them is checked here.
    if (job.assignment.follows || selectsAllOf(inspection->sharing)) {
      inspection->sharing.ca.reset();
    }
    const auto outcome = co_await checkOutcome(loop_, client_, job.options, *inspection);
    if (!outcome) {
      markFailed(job, outcome.error());
    }
  }

  [[nodiscard]] bool selectsAllOf(const Sharing& sharing) const {
    return sharing.ca && sharing.notChecked.empty() &&
           std::ranges::all_of(sharing.ca->members,
                               [this](const Member& member) { return selected_.contains(member.key()); });
  }

  /// Those that were rotated were last read before the request, so they are read again for their own checks.
  Task<> settleFollowers() {
    JobsByKey rotated;
    for (auto& job : jobs_) {
      settleFollower(job);
      if (job.assignment.follows && job.outcome == Outcome::Rotated) {
        rotated[job.item.key()] = &job;
      }
    }
    if (!rotated.empty()) {
      co_await refresh(rotated);
    }
  }

  /// The owner of a CA waits for the others, but not for one that has no usable leaf.
  void settleFollower(RotationJob& job) {
    if (!job.assignment.follows) {
      return;
    }
    const auto& owner = jobs_[*job.assignment.follows];
    job.outcome = owner.outcome;
    if (owner.outcome == Outcome::Failed) {
      markFailed(job, fail("it uses the CA of {}, whose rotation failed", owner.item.text()));
    } else if (owner.outcome == Outcome::Rotated) {
      const auto& shared = owner.item.inspection->sharing.ca;
      const auto switched = [&job](const Member& member) {
        return member.state == Member::State::Switched && member.ns == job.item.ns &&
               member.tlsSecret == job.item.tlsSecret;
      };
      if (!shared || std::ranges::none_of(shared->members, switched)) {
        markFailed(job, fail("it has no leaf from the new CA: see `certkeeper status -n {} {}`", job.item.ns,
                             job.item.object.text()));
      }
    }
  }

  [[nodiscard]] Result<> summarize() const {
    std::vector<std::string> parts;
    for (const auto& [outcome, words] :
         {std::pair(Outcome::Rotated, "rotated"), std::pair(Outcome::Started, "started"),
          std::pair(Outcome::Unanswered, "not yet picked up by a controller"), std::pair(Outcome::Blocked, "blocked"),
          std::pair(Outcome::WouldFinish, "would be rotated"), std::pair(Outcome::WouldStall, "would not finish"),
          std::pair(Outcome::Unpredictable, "cannot be predicted"),
          std::pair(Outcome::Failed, options_.dryRun ? "would fail" : "failed")}) {
      if (const auto count = std::ranges::count(jobs_, outcome, &RotationJob::outcome); count > 0) {
        parts.push_back(fmt::format("{} {}", count, words));
      }
    }
    options_.print(fmt::format("{} certificate{}: {}{}", jobs_.size(), jobs_.size() == 1 ? "" : "s", join(parts),
                               options_.dryRun ? " (dry run: nothing was changed)" : ""));
    std::vector<std::string> failed;
    for (const auto& job : jobs_) {
      if (job.outcome == Outcome::Failed) {
        failed.push_back(job.item.text());
      }
    }
    if (failed.empty()) {
      return {};
    }
    return fail("the rotation {} for {}: the errors above say why", options_.dryRun ? "would fail" : "failed",
                firstFew(failed));
  }

  async::Loop& loop_;
  kube::Client& client_;
  RotateOptions options_;
  std::vector<RotationJob> jobs_;
  /// The `ListItem::key` of each job.
  std::set<std::string> selected_;
};

} // namespace

Task<Result<>> rotateMany(async::Loop& loop, kube::Client& client, RotateOptions options, ItemFilter wanted,
                          std::string nothingFound) {
  auto listing = co_await inspectAll(loop, client, options.query, wanted);
  if (!listing) {
    co_return listing.error();
  }
  if (!listing->secretsDenial.empty()) {
    co_return fail("rotating several certificates needs the right to list Secrets in {}: {}",
                   describeScope(options.query.ns), listing->secretsDenial);
  }
  if (!listing->undecided.empty()) {
    co_return fail("cannot tell {}, so nothing was rotated: ask for that right, or name each certificate",
                   listing->undecided);
  }
  if (!listing->notChecked.empty()) {
    options.warn("not checked, so some certificates may be left out: " + join(listing->notChecked, "; "));
  }
  if (listing->items.empty()) {
    co_return fail("found {}, so nothing was rotated: `certkeeper status -A` lists every certificate", nothingFound);
  }
  BulkRotation bulk(loop, client, std::move(options), std::move(listing->items));
  auto result = co_await bulk.run();
  co_return result;
}

} // namespace certkeeper::status
