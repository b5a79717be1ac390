#include "runtime/cache.hpp"

#include "base/text.hpp"
#include "kube/resource.hpp"

#include <algorithm>
#include <vector>

namespace certkeeper::runtime {
namespace {

/// Returns 0 for a version that is not a number, so that it never counts as newer than another.
std::uint64_t versionNumber(const std::string& resourceVersion) {
  return static_cast<std::uint64_t>(parseUnsigned(resourceVersion).value_or(0));
}

std::size_t versionHash(const std::string& resourceVersion) {
  return resourceVersion.empty() ? 0 : std::hash<std::string>()(resourceVersion);
}

} // namespace

std::string objectKey(std::string_view ns, std::string_view name) {
  return ns.empty() ? std::string(name) : fmt::format("{}/{}", ns, name);
}

std::string keyOf(const Json& object) { return objectKey(kube::namespaceOf(object), kube::nameOf(object)); }

Cache::Cache(Transform transform, Handler handler) : transform_(std::move(transform)), handler_(std::move(handler)) {}

Cache::Value Cache::get(const std::string& key) const {
  if (const auto overlay = overlays_.find(key); overlay != overlays_.end()) {
    return overlay->second.value;
  }
  const auto entry = entries_.find(key);
  return entry == entries_.end() ? nullptr : entry->second.value;
}

void Cache::forEach(const Visitor& visit) const {
  for (const auto& [interned, entry] : entries_) {
    if (const auto key = interned.str(); !overlays_.contains(key)) {
      visit(key, entry.value);
    }
  }
  for (const auto& [key, overlay] : overlays_) {
    if (overlay.value) {
      visit(key, overlay.value);
    }
  }
}

void Cache::beginList() {
  listed_.clear();
  ++lists_;
}

void Cache::addListed(const Json& object) {
  const auto key = keyOf(object);
  if (auto value = makeValue(key, object)) {
    listed_.insert_or_assign(key, Entry{std::move(value), versionHash(kube::resourceVersionOf(object))});
  }
}

void Cache::skipListed(const Json& object) {
  if (const auto known = entries_.find(keyOf(object)); known != entries_.end()) {
    listed_.insert_or_assign(known->first, known->second);
  }
}

void Cache::endList(const std::string& resourceVersion) {
  std::map<Interned, std::pair<Value, Value>> changes;
  forEach([&changes](const std::string& key, const Value& value) { changes[key].first = value; });

  entries_ = std::exchange(listed_, {});
  position_ = versionNumber(resourceVersion);
  // A list is newer than all that was learned before it began, even if a restored etcd gives it a lower version.
  std::erase_if(overlays_,
                [this](const auto& overlay) { return overlay.second.lists < lists_ || passed(overlay.second); });

  forEach([&changes](const std::string& key, const Value& value) { changes[key].second = value; });
  applyingList_ = true;
  for (const auto& [key, change] : changes) {
    notify(key.str(), change.first, change.second);
  }
  applyingList_ = false;
}

void Cache::update(const Json& object) {
  const auto key = keyOf(object);
  applyEvent(key, makeValue(key, object), kube::resourceVersionOf(object));
}

void Cache::remove(const Json& object) { applyEvent(keyOf(object), nullptr, kube::resourceVersionOf(object)); }

void Cache::bookmark(const std::string& resourceVersion) {
  position_ = versionNumber(resourceVersion);
  std::vector<std::string> overtaken;
  for (const auto& [key, overlay] : overlays_) {
    if (passed(overlay)) {
      overtaken.push_back(key);
    }
  }
  for (const auto& key : overtaken) {
    const auto before = get(key);
    overlays_.erase(key);
    notify(key, before, get(key));
  }
}

void Cache::put(const Json& object) {
  const auto key = keyOf(object);
  const auto version = versionNumber(kube::resourceVersionOf(object));
  if (version > knownVersion(key)) {
    putOverlay(key, transform_(object), version);
  }
}

void Cache::putAbsent(const std::string& key, const Value& expected) {
  if (expected && expected == get(key)) {
    // The deletion's version is unknown, but it is newer than any that we have seen.
    putOverlay(key, nullptr, knownVersion(key) + 1);
  }
}

/// Reuses the value of a known version, so that no change is reported and a relist does not double the memory.
Cache::Value Cache::makeValue(const std::string& key, const Json& object) const {
  const auto version = kube::resourceVersionOf(object);
  const auto overlay = overlays_.find(key);
  if (overlay != overlays_.end() && overlay->second.value && overlay->second.version == versionNumber(version)) {
    return overlay->second.value;
  }
  const auto entry = entries_.find(key);
  if (entry != entries_.end() && !version.empty() && entry->second.version == versionHash(version)) {
    return entry->second.value;
  }
  return transform_(object);
}

std::uint64_t Cache::knownVersion(const std::string& key) const {
  const auto overlay = overlays_.find(key);
  return overlay == overlays_.end() ? position_ : std::max(position_, overlay->second.version);
}

/// If versions cannot be compared, the watch wins.
bool Cache::passed(const Overlay& overlay) const { return position_ == 0 || position_ >= overlay.version; }

void Cache::applyEvent(const std::string& key, Value value, const std::string& resourceVersion) {
  const auto before = get(key);
  position_ = versionNumber(resourceVersion);
  if (value) {
    entries_.insert_or_assign(key, Entry{std::move(value), versionHash(resourceVersion)});
  } else {
    entries_.erase(key);
  }
  if (const auto overlay = overlays_.find(key); overlay != overlays_.end() && passed(overlay->second)) {
    overlays_.erase(overlay);
  }
  notify(key, before, get(key));
}

void Cache::putOverlay(const std::string& key, Value value, std::uint64_t version) {
  const auto before = get(key);
  overlays_.insert_or_assign(key, Overlay{value, version, lists_});
  notify(key, before, value);
}

void Cache::notify(const std::string& key, const Value& before, const Value& after) const {
  if (before != after && !muted_) {
    handler_(key, before.get(), after.get());
  }
}

} // namespace certkeeper::runtime
