#pragma once

#include "reconcile/trust_clock.hpp"
#include "reconcile/write_backoff.hpp"
#include "runtime/event_recorder.hpp"

namespace certkeeper::reconcile {

template <class T>
struct Cached {
  /// Null if it does not exist, or cannot be read.
  std::shared_ptr<const T> value;
  /// Words that follow its name.
  std::string unreadable;
  /// The cache cannot tell what it holds, or whether it exists: it needs a live read.
  bool uncertain = false;

  /// Empty if it does not exist.
  [[nodiscard]] std::string version() const { return value ? value->resourceVersion : ""; }
};

/// What a CertificateState needs from the controller that runs it: caches of its objects, and a few decisions.
class ObjectStore {
public:
  virtual ~ObjectStore() = default;

  [[nodiscard]] virtual Cached<StoredSecret> secret(const kube::ObjectRef& ref) const = 0;
  /// Some may not exist.
  [[nodiscard]] virtual std::vector<targets::Name> targets() const = 0;
  [[nodiscard]] virtual Cached<StoredTarget> target(const targets::Name& name) const = 0;
  [[nodiscard]] virtual const TrustClock& trustClock() const = 0;
  /// Shows a live read or a reply in the cache at once.
  virtual void put(const kube::ObjectRef& ref, const Json& object) = 0;
  /// `believed` is the version that the cache showed before the object was found gone.
  virtual void putAbsent(const kube::ObjectRef& ref, const std::string& believed) = 0;

  [[nodiscard]] virtual RetryPolicy retryPolicy() const { return {}; }
  /// Whether this pass may wait for an RSA key now. If not, it ends, and the host starts another in its turn.
  [[nodiscard]] virtual bool mayAwaitKey() { return true; }
  /// Adds what only the host knows.
  virtual void complete(secrets::Snapshot& snapshot) const = 0;
  /// Sees each plan before its step is taken, and may change or drop that step.
  virtual void review(const secrets::Observation& observation, rotation::Plan& plan) = 0;
  /// Adds to the metadata of a write to a Secret.
  virtual void decorate(bool /*creating*/, Json& /*metadata*/) const {}
  /// By default in the way that a role can limit by name.
  virtual Task<kube::Reply<Json>> create(kube::Client& client, const kube::ObjectRef& secret, Json body) {
    return client.createNamed(secret, std::move(body));
  }
  /// Says what an Event is about, and records it if it is wanted.
  virtual void record(runtime::Event event, bool firstIssue) = 0;
};

} // namespace certkeeper::reconcile
