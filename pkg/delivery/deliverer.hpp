#pragma once

#include "async/loop.hpp"
#include "delivery/cert_dir.hpp"
#include "delivery/options.hpp"
#include "delivery/restart.hpp"

#include <functional>
#include <memory>
#include <string>

namespace certkeeper::delivery {

struct Pair {
  bool operator==(const Pair&) const = default;

  Files files;
  /// The leaf's fingerprint.
  std::string fingerprint;
};

/// Delivers each key pair to its server: writes the files, asks for a reload when they have changed, and restarts
/// workloads. Each of these is retried by itself until it succeeds, so that none holds up another.
class Deliverer {
public:
  /// Called when a step begins to fail, or fails in a new way. The problem is logged already.
  using OnProblem = std::function<void(const Error& problem)>;

  Deliverer(async::Loop& loop, kube::Client& client, Options options, LiveFingerprint liveFingerprint,
            OnProblem onProblem);
  ~Deliverer();
  Deliverer(const Deliverer&) = delete;
  Deliverer& operator=(const Deliverer&) = delete;

  /// Returns at once. Offering the same pair again only checks the files, and repairs them.
  void offer(Pair pair);

  /// Whether an offered pair has reached the folder, or there is no folder. A later failure does not take this back,
  /// since the old files stay.
  [[nodiscard]] bool filesWritten() const;

  /// Waits until everything that was offered is delivered. After `limit`, the error says what is still pending.
  Task<Result<>> settle(Duration limit);

private:
  class State;
  std::shared_ptr<State> state_;
};

} // namespace certkeeper::delivery
