#pragma once

#include "controllers/scope/scoped_informer.hpp"
#include "reconcile/compact_secret.hpp"
#include "reconcile/object_store.hpp"
#include "runtime/schedule.hpp"

#include <deque>
#include <set>

namespace certkeeper::controllers {

/// The Secrets of all certificates, on two watches, however many certificates there are.
///
/// One caches the Secrets with our label. The other sees the metadata of all the rest and keeps none of it: when it
/// names a Secret that a certificate uses, such as the user's own CA, that is marked for a live read. The private keys
/// of both kinds are withheld.
class SecretIndex {
public:
  using Wake = std::function<void(const std::string& certificate, runtime::Priority priority)>;

  SecretIndex(runtime::Manager& manager, const Scope& scope, Wake wake, std::function<void()> onStatus);
  ~SecretIndex();
  SecretIndex(const SecretIndex&) = delete;
  SecretIndex& operator=(const SecretIndex&) = delete;

  /// Call it once the first users in a watched namespace are known. The first list then tells which of their Secrets do
  /// not exist.
  void watchOthers(const std::string& ns);
  [[nodiscard]] bool synced(const std::string& ns) const;

  /// Secrets and certificates are named by their keys.
  void addUser(const std::string& secret, const std::string& certificate);
  void removeUser(const std::string& secret, const std::string& certificate);
  /// Returns the certificates that use this Secret, in the order in which they were added.
  [[nodiscard]] std::vector<std::string> users(const std::string& secret) const;
  /// The names of our Secrets in `ns` that have this owner.
  [[nodiscard]] std::vector<std::string> ownedBy(const std::string& ns, const std::string& uid) const;
  /// The certificates in `ns`, of any shard, whose records mention one of these CA Secrets.
  [[nodiscard]] std::set<std::string> signingWith(const std::string& ns,
                                                  const std::vector<std::string>& caSecrets) const;

  [[nodiscard]] reconcile::Cached<reconcile::StoredSecret> get(const kube::ObjectRef& ref) const;
  void put(const kube::ObjectRef& ref, const Json& object);
  void putAbsent(const kube::ObjectRef& ref, const std::string& believed);

private:
  class MetadataSink;

  struct Entry {
    std::vector<Interned> users;
    /// The Secret as it was last read, if it lacks our label.
    std::shared_ptr<const reconcile::StoredSecret> unlabelled;
    /// `unlabelled` is still up to date, whether it is set or null.
    bool certain = false;
    /// A certificate used this Secret before the first list began, and that list has not named it yet.
    bool unlisted = false;
    /// Whether the Secret existed when the metadata watch last reported it, and at which version.
    bool metadataSaysPresent = false;
    std::int64_t metadataVersion = 0;
  };

  void labelledChanged(const std::string& key, const reconcile::CompactSecret* before,
                       const reconcile::CompactSecret* after);
  [[nodiscard]] std::shared_ptr<const reconcile::StoredSecret>
  expanded(const std::shared_ptr<const reconcile::CompactSecret>& secret) const;
  void noteMetadata(const Json& object, bool present);
  void finishList(const std::string& ns);
  void wakeUsers(const Entry& entry) const;
  /// Call this when a user comes or goes. If the Secret has many, a burst of such changes wakes them only once.
  void wakeUsersSoon(const std::string& secret);

  runtime::Manager& manager_;
  Wake wake_;
  std::function<void()> onStatus_;
  std::map<Interned, Entry, std::less<>> entries_;
  std::set<std::string> toWakeSoon_;
  async::Timer soon_;
  /// Pairs of an owner's UID and the key of a labelled Secret.
  std::set<std::pair<Interned, Interned>> owned_;
  /// The last few results of `expanded`, since a reconcile asks for each of its Secrets several times.
  mutable std::deque<
      std::pair<std::shared_ptr<const reconcile::CompactSecret>, std::shared_ptr<const reconcile::StoredSecret>>>
      recent_;
  ScopedInformer<reconcile::CompactSecret> labelled_;
  std::map<std::string, runtime::Reflector> others_;
};

} // namespace certkeeper::controllers
