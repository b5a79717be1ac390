#include "controllers/certificates/secret_index.hpp"

#include "base/text.hpp"
#include "reconcile/informers.hpp"

namespace certkeeper::controllers {
namespace {

/// A Secret that has more users than this is a shared CA.
constexpr std::size_t fewUsers = 8;
constexpr Duration burstOfUsers = 1s;

runtime::Query secretsLabelled(bool labelled) {
  runtime::Query query(kube::resources::secret);
  query.selection.labelSelector = fmt::format("{}{}true", secrets::managedLabel, labelled ? "=" : "!=");
  query.pageSize = longListPage;
  if (!labelled) {
    query.selection.metadataOnly = true;
    // kubectl's last-applied annotation holds a Secret's whole data.
    query.selection.skipKeys = {"managedFields", "annotations", "labels", "data", "ownerReferences", "finalizers"};
  }
  return query;
}

/// Whether the certificate is in the Secret's namespace. A certificate from another namespace can name the Secret but
/// cannot own it, so it must not be able to wake all of the Secret's users.
bool areNeighbours(const std::string& secret, const std::string& certificate) {
  return splitKey(secret).first == splitKey(certificate).first;
}

reconcile::CompactSecret readCompactSecret(const Json& object) {
  return reconcile::CompactSecret(reconcile::readSecret(object));
}

std::vector<std::string> ownersOf(const reconcile::CompactSecret* secret) {
  return secret == nullptr ? std::vector<std::string>() : secret->metadata().ownerUids;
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
      labelled_(manager, scope, secretsLabelled(true), readCompactSecret,
                std::bind_front(&SecretIndex::labelledChanged, this), onStatus_) {}

void SecretIndex::labelledChanged(const std::string& key, const reconcile::CompactSecret* before,
                                  const reconcile::CompactSecret* after) {
  for (const auto& uid : ownersOf(before)) {
    owned_.erase({uid, key});
  }
  for (const auto& uid : ownersOf(after)) {
    owned_.emplace(uid, key);
  }
  if (const auto found = entries_.find(key); found != entries_.end()) {
    // A Secret that leaves this cache may only have lost its label.
    found->second.unlabelled.reset();
    found->second.certain = found->second.unlisted = false;
    wakeUsers(found->second);
  }
}

void SecretIndex::watchOthers(const std::string& ns) {
  if (others_.contains(ns)) {
    return;
  }
  for (auto& [key, entry] : entries_) {
    entry.unlisted |= ns.empty() || splitKey(key.view()).first == ns;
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
  if (!entry.users.empty() && areNeighbours(secret, certificate) && !ownersOf(labelled_.get(secret).get()).empty()) {
    wakeUsersSoon(secret);
  }
  entry.users.emplace_back(certificate);
}

void SecretIndex::removeUser(const std::string& secret, const std::string& certificate) {
  if (const auto found = entries_.find(secret); found != entries_.end()) {
    std::erase(found->second.users, Interned(certificate));
    // Another certificate may have been waiting for this Secret.
    if (areNeighbours(secret, certificate)) {
      wakeUsersSoon(secret);
    }
    if (found->second.users.empty()) {
      entries_.erase(found);
    }
  }
}

std::vector<std::string> SecretIndex::users(const std::string& secret) const {
  std::vector<std::string> keys;
  if (const auto found = entries_.find(secret); found != entries_.end()) {
    std::ranges::transform(found->second.users, std::back_inserter(keys), &Interned::str);
  }
  return keys;
}

std::vector<std::string> SecretIndex::ownedBy(const std::string& ns, const std::string& uid) const {
  std::vector<std::string> names;
  for (auto each = owned_.lower_bound({uid, {}}); each != owned_.end() && each->first == uid; ++each) {
    if (auto [itsNamespace, name] = splitKey(each->second.view()); itsNamespace == ns) {
      names.push_back(std::move(name));
    }
  }
  return names;
}

std::set<std::string> SecretIndex::signingWith(const std::string& ns, const std::vector<std::string>& caSecrets) const {
  std::set<std::string> certificates;
  labelled_.in(ns).forEach([&](const std::string& key, const reconcile::CompactSecret& secret) {
    if (caSecrets.empty() || splitKey(key).first != ns) {
      return;
    }
    const auto content = secret.metadata().content;
    const std::string name(secrets::valueAt(content.annotations, secrets::certificateAnnotation));
    const auto signs = [&content](const std::string& caSecret) {
      return content.state->externalCa == caSecret || content.state->layout.starts_with(caSecret + '/');
    };
    if (content.state && std::ranges::any_of(caSecrets, signs) && kube::isDnsSubdomain(name)) {
      certificates.insert(runtime::objectKey(ns, name));
    }
  });
  return certificates;
}

void SecretIndex::wakeUsers(const Entry& entry) const {
  // A change to a CA that many certificates share must not hold up the repair of another Secret.
  const auto priority = entry.users.size() <= fewUsers ? runtime::Priority::Repair : runtime::Priority::Urgent;
  for (const auto& user : entry.users) {
    wake_(user.str(), priority);
  }
}

void SecretIndex::wakeUsersSoon(const std::string& secret) {
  if (const auto& entry = entries_.at(secret); entry.users.size() <= fewUsers) {
    wakeUsers(entry);
    return;
  }
  if (toWakeSoon_.empty()) {
    soon_ = manager_.loop().after(burstOfUsers, [this] {
      for (const auto& key : std::exchange(toWakeSoon_, {})) {
        if (const auto found = entries_.find(key); found != entries_.end()) {
          wakeUsers(found->second);
        }
      }
    });
  }
  toWakeSoon_.insert(secret);
}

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
    if (!ns.empty() && splitKey(key.view()).first != ns) {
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

std::shared_ptr<const reconcile::StoredSecret>
SecretIndex::expanded(const std::shared_ptr<const reconcile::CompactSecret>& secret) const {
  constexpr std::size_t maxRecent = 16;
  const auto found = std::ranges::find(recent_, secret, [](const auto& each) { return each.first; });
  if (found != recent_.end()) {
    return found->second;
  }
  recent_.emplace_front(secret, std::make_shared<const reconcile::StoredSecret>(secret->expand()));
  recent_.resize(std::min(recent_.size(), maxRecent));
  return recent_.front().second;
}

reconcile::Cached<reconcile::StoredSecret> SecretIndex::get(const kube::ObjectRef& ref) const {
  const auto key = reconcile::cacheKey(ref);
  if (const auto value = labelled_.get(key)) {
    return {expanded(value)};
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
  if (const auto shown = informer.get(reconcile::cacheKey(ref));
      shown && numberOf(shown->metadata().resourceVersion) < version) {
    informer.putAbsent(reconcile::cacheKey(ref), shown);
  }
  if (const auto found = entries_.find(reconcile::cacheKey(ref)); found != entries_.end()) {
    auto& entry = found->second;
    // Two concurrent reads may finish out of order, so an older version must not replace a newer one.
    if (!entry.certain || !entry.unlabelled || numberOf(entry.unlabelled->resourceVersion) <= version) {
      // The watch event for this version will look like no change, so the Secret's users must be woken here.
      const bool isNews = entry.certain && (!entry.unlabelled || numberOf(entry.unlabelled->resourceVersion) < version);
      if (!entry.unlabelled || entry.unlabelled->resourceVersion != kube::resourceVersionOf(object)) {
        entry.unlabelled = std::make_shared<const reconcile::StoredSecret>(readCompactSecret(object).expand());
      }
      entry.certain = version >= entry.metadataVersion;
      if (isNews) {
        wakeUsers(entry);
      }
    }
  }
}

void SecretIndex::putAbsent(const kube::ObjectRef& ref, const std::string& believed) {
  const auto key = reconcile::cacheKey(ref);
  if (const auto shown = labelled_.get(key); shown && shown->metadata().resourceVersion == believed) {
    labelled_.in(ref.ns).putAbsent(key, shown);
  }
  if (const auto found = entries_.find(key); found != entries_.end()) {
    found->second.unlabelled.reset();
    found->second.certain = !found->second.metadataSaysPresent;
  }
}

} // namespace certkeeper::controllers
