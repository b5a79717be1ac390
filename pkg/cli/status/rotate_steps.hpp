#pragma once

#include "cli/status/checks.hpp"
#include "cli/status/forecast.hpp"
#include "cli/status/progress.hpp"
#include "cli/status/rotate.hpp"

/// The steps of `rotate` that are the same for one certificate and for many.
namespace certkeeper::status {

/// Reads the certificate with a fresh cache.
Task<Result<Inspection>> inspectAgain(async::Loop& loop, kube::Client& client, Query query, bool withMembers);

/// Writes the request to the TLS Secret, completes it in `options`, and returns the Secret. The certificate is read
/// again only if `inspection` turns out to be stale.
Task<Result<kube::ObjectRef>> annotate(async::Loop& loop, kube::Client& client, RotateOptions& options,
                                       Result<Inspection> inspection);

/// Prints what a request of this kind would lead to.
Forecast::Ending previewRotation(const Inspection& inspection, RotateOptions options, rotation::Request::Kind kind);

/// Runs the checks of `status`, so that the user learns of anything that the new certificate will not reach.
void reportChecks(const Inspection& inspection, const RotateOptions& options);
void warnOf(const Checks& checks, const RotateOptions& options);

/// Reports what may still make calls fail once the controller has done its part.
Task<Result<>> checkOutcome(async::Loop& loop, kube::Client& client, const RotateOptions& options,
                            const Inspection& inspection);

/// Follows one request from poll to poll: prints its progress, and times it.
class Tracker {
public:
  enum class Verdict {
    Open,
    Finished,
    /// Without `wait`: the controller has taken the request, has not in a while, or cannot until a person acts.
    Started,
    Unanswered,
    Blocked,
    TimedOut,
  };

  explicit Tracker(MonotonicTime now) : last_(now) {}

  /// `shared` says that other certificates must follow this one.
  Verdict see(const async::Loop& loop, const RotateOptions& options, const Result<Inspection>& inspection, bool shared);
  /// Whether the controller has picked the request up, or finished it, since the last call of `see`.
  [[nodiscard]] bool hasAdvanced(const RotateOptions& options, const Result<Inspection>& inspection) const;
  void restartTimeout(MonotonicTime now);
  [[nodiscard]] Error timeoutError(const RotateOptions& options) const;
  /// How long to sleep after a poll that took `pollTime`.
  [[nodiscard]] Duration rest(WallTime now, Duration pollTime) const;

private:
  Progress progress_;
  MonotonicTime last_;
  Duration spent_{};
  bool warned_ = false;
  /// Each advance restarts the timeout once, so that a target that loses the CA again and again cannot do so for ever.
  std::set<std::size_t> advances_;
};

} // namespace certkeeper::status
