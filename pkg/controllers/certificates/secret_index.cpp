#include "controllers/certificates/secret_index.hpp"

#include "base/text.hpp"
#include "reconcile/informers.hpp"

namespace certkeeper::controllers {
namespace {

runtime::Query secretsLabelled(bool labelled) {
  runtime::Query query(kube::resources::secret);
  query.selection.labelSelector = fmt::format("{}{}true", secrets::managedLabel, labelled ? "=" : "!=");
  // For each page, etcd counts all the remaining objects, so small pages make a long list slow.
  query.pageSize = 250;
  if (!labelled) {
    query.selection.metadataOnly = true;
    // kubectl's last-applied annotation holds a Secret's whole data.
    query.selection.skipKeys = {"managedFields", "annotations", "labels", "data", "ownerReferences", "finalizers"};
    query.pageSize = 1000;
  }
  return query;
}

/// Whether the certificate is in the Secret's namespace. A certificate from another namespace can name the Secret but
/// cannot own it, so it must not be able to wake all of the Secret's users.
bool areNeighbours(const std::string& secret, const std::string& certificate) {
  return splitKey(secret).first == splitKey(certificate).first;
}

std::int64_t numberOf(const std::string& resourceVersion) { return parseUnsigned(resourceVersion).value_or(0); }

} // namespace

class SecretIndex::MetadataSink : public runtime::Sink {
public:
  MetadataSink(SecretIndex& index, std::string ns) : index_(index), ns_(std::move(ns)) {}

  void beginList() override {}
  void addListed(const Json& object) override { index_.noteMetadata(object, true); }
  void endList(const std::string& /*resourceVersion*/) override { index_.finishList(ns_); }
  void update(const Json& object) override { index_.noteMetadata(object, true); }
  void remove(const Json& object) override { index_.noteMetadata(object, false); }
  void bookmark(const std::string& /*resourceVersion*/) override {}
  void mute() override {}

private:
  SecretIndex& index_;
  std::string ns_;
};

SecretIndex::SecretIndex(runtime::Manager& manager, const Scope& scope, Wake wake, std::function<void()> onStatus)
    : manager_(manager), wake_(std::move(wake)), onStatus_(std::move(onStatus)),
      labelled_(
          manager, scope, secretsLabelled(true), reconcile::readSecret,
          [this](const std::string& key, const reconcile::StoredSecret*, const reconcile::StoredSecret*) {
            if (const auto found = entries_.find(key); found != entries_.end()) {
              // A Secret that leaves this cache may only have lost its label.
              found->second.unlabelled.reset();
              found->second.certain = found->second.unlisted = false;
              wakeUsers(found->second);
            }
          },
          onStatus_) {}

void SecretIndex::watchOthers(const std::string& ns) {
  if (others_.contains(ns)) {
    return;
  }
  for (auto& [key, entry] : entries_) {
    entry.unlisted |= ns.empty() || splitKey(key).first == ns;
  }
  auto query = secretsLabelled(false);
  query.selection.ns = ns;
  query.monitor = &manager_.watches();
  others_.try_emplace(ns, manager_.loop(), manager_.client(), std::move(query),
                      std::make_shared<MetadataSink>(*this, ns), onStatus_);
}

SecretIndex::~SecretIndex() = default;

bool SecretIndex::synced(const std::string& ns) const {
  return labelled_.synced(ns) && others_.contains(ns) && others_.at(ns).synced();
}

void SecretIndex::addUser(const std::string& secret, const std::string& certificate) {
  auto& entry = entries_[secret];
  // The owner must remove its owner reference when another certificate starts to use the Secret.
  if (const auto stored = labelled_.get(secret);
      stored && !stored->ownerUids.empty() && areNeighbours(secret, certificate)) {
    wakeUsers(entry);
  }
  entry.users.push_back(certificate);
}

void SecretIndex::removeUser(const std::string& secret, const std::string& certificate) {
  if (const auto found = entries_.find(secret); found != entries_.end()) {
    std::erase(found->second.users, certificate);
    // Another certificate may have been waiting for this Secret.
    if (areNeighbours(secret, certificate)) {
      wakeUsers(found->second);
    }
    if (found->second.users.empty()) {
      entries_.erase(found);
    }
  }
}

std::vector<std::string> SecretIndex::users(const std::string& secret) const {
  const auto found = entries_.find(secret);
  return found == entries_.end() ? std::vector<std::string>() : found->second.users;
}

std::vector<std::string> SecretIndex::ownedBy(const std::string& ns, const std::string& uid) const {
  std::vector<std::string> names;
  labelled_.in(ns).forEach([&](const std::string& key, const reconcile::StoredSecret& secret) {
    if (std::ranges::count(secret.ownerUids, uid) > 0 && splitKey(key).first == ns) {
      names.push_back(splitKey(key).second);
    }
  });
  return names;
}

std::set<std::string> SecretIndex::signingWith(const std::string& ns, const std::vector<std::string>& caSecrets) const {
  std::set<std::string> certificates;
  labelled_.in(ns).forEach([&](const std::string& key, const reconcile::StoredSecret& secret) {
    const auto& annotations = secret.content.annotations;
    const std::string name(secrets::valueAt(annotations, secrets::certificateAnnotation));
    const auto names = [&](const std::string& caSecret) {
      // A text search is far cheaper than decoding each state, and a false match only costs a read.
      return secrets::valueAt(annotations, secrets::stateAnnotation).find(caSecret) != std::string_view::npos;
    };
    if (splitKey(key).first == ns && std::ranges::any_of(caSecrets, names) && kube::isDnsSubdomain(name)) {
      certificates.insert(runtime::objectKey(ns, name));
    }
  });
  return certificates;
}

void SecretIndex::wakeUsers(const Entry& entry) const { std::ranges::for_each(entry.users, std::cref(wake_)); }

void SecretIndex::noteMetadata(const Json& object, bool present) {
  const auto found = entries_.find(runtime::keyOf(object));
  if (found == entries_.end()) {
    return;
  }
  auto& entry = found->second;
  const auto version = kube::resourceVersionOf(object);
  entry.metadataVersion = numberOf(version);
  entry.metadataSaysPresent = present;
  entry.unlisted = false;
  if (!entry.unlabelled || entry.unlabelled->resourceVersion != version) {
    entry.certain = false;
    wakeUsers(entry);
  }
}

void SecretIndex::finishList(const std::string& ns) {
  for (auto& [key, entry] : entries_) {
    if (!ns.empty() && splitKey(key).first != ns) {
      continue;
    }
    if (std::exchange(entry.unlisted, false)) {
      entry.certain = true;
    } else if (entry.unlabelled) {
      // A list does not tell what has been deleted.
      entry.certain = false;
      entry.metadataSaysPresent = false;
      wakeUsers(entry);
    }
  }
}

reconcile::Cached<reconcile::StoredSecret> SecretIndex::get(const kube::ObjectRef& ref) const {
  const auto key = reconcile::cacheKey(ref);
  if (auto value = labelled_.get(key)) {
    return {std::move(value)};
  }
  const auto found = entries_.find(key);
  return found == entries_.end()
             ? reconcile::Cached<reconcile::StoredSecret>{.uncertain = true}
             : reconcile::Cached<reconcile::StoredSecret>{found->second.unlabelled, {}, !found->second.certain};
}

void SecretIndex::put(const kube::ObjectRef& ref, const Json& object) {
  auto& informer = labelled_.in(ref.ns);
  if (stringAt(object, {"metadata", "labels", secrets::managedLabel}) == "true") {
    informer.put(object);
    return;
  }
  const auto version = numberOf(kube::resourceVersionOf(object));
  if (const auto shown = informer.get(reconcile::cacheKey(ref)); shown && numberOf(shown->resourceVersion) < version) {
    informer.putAbsent(reconcile::cacheKey(ref), shown);
  }
  if (const auto found = entries_.find(reconcile::cacheKey(ref)); found != entries_.end()) {
    auto& entry = found->second;
    // Two concurrent reads may finish out of order, so an older version must not replace a newer one.
    if (!entry.certain || !entry.unlabelled || numberOf(entry.unlabelled->resourceVersion) <= version) {
      // The watch event for this version will look like no change, so the Secret's users must be woken here.
      const bool isNews = entry.certain && (!entry.unlabelled || numberOf(entry.unlabelled->resourceVersion) < version);
      entry.unlabelled = std::make_shared<const reconcile::StoredSecret>(reconcile::readSecret(object));
      entry.certain = version >= entry.metadataVersion;
      if (isNews) {
        wakeUsers(entry);
      }
    }
  }
}

void SecretIndex::putAbsent(const kube::ObjectRef& ref, const std::string& believed) {
  reconcile::putAbsentIn(labelled_.in(ref.ns), ref, believed);
  if (const auto found = entries_.find(reconcile::cacheKey(ref)); found != entries_.end()) {
    found->second.unlabelled.reset();
    found->second.certain = !found->second.metadataSaysPresent;
  }
}

} // namespace certkeeper::controllers
