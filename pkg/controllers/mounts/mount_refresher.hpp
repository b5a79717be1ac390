#pragma once

#include "rotation/plan.hpp"
#include "runtime/event_recorder.hpp"
#include "runtime/workers.hpp"
#include "secrets/stored.hpp"

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace certkeeper::controllers {

/// Makes kubelets refresh a changed TLS Secret at once, by annotating the Pods that mount it.
///
/// It has its own queue, so that no rotation waits for it. The keys are namespaces: one list of Pods serves all the
/// Secrets that have changed there. It neither watches Pods nor keeps any.
class MountRefresher {
public:
  using OnEvent = std::function<void(runtime::Event event)>;
  struct Refresh;
  /// What one certificate asked for last. Dropping it gives up what is not done yet.
  using Handle = std::shared_ptr<Refresh>;

  MountRefresher(async::Loop& loop, kube::Client& client, metrics::Registry& registry, int workers);

  /// Returns at once, and does nothing if `last` is for the same contents. The caller says what an Event regards.
  void review(Handle& last, const secrets::Spec& spec, const secrets::SecretData& stored, const rotation::Plan& plan,
              OnEvent onEvent);

  /// Before exit: waits a short time, and `limit` at most, until each refresh has been tried once.
  Task<> flush(Duration limit);

private:
  /// The annotations that each Pod needs, by its name.
  using StalePods = std::map<std::string, secrets::StringMap>;

  Task<runtime::Outcome> refresh(std::string ns);
  /// Also forgets the refreshes that are done or given up.
  [[nodiscard]] std::vector<Handle> unfinishedIn(const std::string& ns);
  Task<kube::Reply<StalePods>> findStalePods(std::string ns, secrets::StringMap digests);
  /// Returns the problem of each annotation that some Pod did not take.
  Task<secrets::StringMap> annotate(std::string ns, StalePods pods);
  [[nodiscard]] bool allTried() const;

  async::Loop& loop_;
  kube::Client& client_;
  /// By namespace, oldest first.
  std::map<std::string, std::vector<std::weak_ptr<Refresh>>> unfinished_;
  async::Condition tried_;
  runtime::WorkQueue queue_;
  runtime::Workers workers_;
};

} // namespace certkeeper::controllers
