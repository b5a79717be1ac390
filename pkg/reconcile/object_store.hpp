#pragma once

#include "reconcile/objects.hpp"
#include "reconcile/trust_clock.hpp"

namespace certkeeper::reconcile {

template <class T>
struct Cached {
  /// Null if the object does not exist, or cannot be read.
  std::shared_ptr<const T> value;
  /// Why it cannot be read, in words that follow its name.
  std::string unreadable;
  /// The cache cannot tell what it holds, or whether it exists, so it needs a live read.
  bool uncertain = false;

  /// Empty if the object does not exist.
  [[nodiscard]] std::string version() const { return value ? value->resourceVersion : ""; }
};

using NamedTarget = std::pair<targets::Name, Cached<StoredTarget>>;

/// The cached Secrets and targets of one certificate.
class ObjectStore {
public:
  virtual ~ObjectStore() = default;

  /// Its private keys may be withheld.
  [[nodiscard]] virtual Cached<StoredSecret> secret(const kube::ObjectRef& ref) const = 0;
  /// Some of these may not exist.
  [[nodiscard]] virtual std::vector<targets::Name> targets() const = 0;
  [[nodiscard]] virtual Cached<StoredTarget> target(const targets::Name& name) const = 0;
  /// The objects that call one of our names and are not targets, if the store sees such objects.
  [[nodiscard]] virtual std::vector<NamedTarget> callers() const { return {}; }
  [[nodiscard]] virtual rotation::Gate gateOf(const secrets::Spec& spec, const targets::Name& name) const {
    return secrets::gateOf(spec, name);
  }
  /// The most that certificates can have put in this target's bundle.
  [[nodiscard]] virtual std::size_t bytesOfCertificatesIn(const targets::Name& /*name*/) const { return 0; }
  [[nodiscard]] virtual TrustClock& trustClock() = 0;

  /// Shows the result of a live read or a write in the cache at once, ahead of the watch.
  virtual void put(const kube::ObjectRef& ref, const Json& object) = 0;
  /// `believed` is the version that the cache showed before the object was found to be gone.
  virtual void putAbsent(const kube::ObjectRef& ref, const std::string& believed) = 0;

  [[nodiscard]] std::string version(const kube::ObjectRef& ref) const {
    return ref.resource == kube::resources::secret ? secret(ref).version() : target(targets::Name::of(ref)).version();
  }
};

} // namespace certkeeper::reconcile
