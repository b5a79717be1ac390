#pragma once

#include "base/interned.hpp"
#include "runtime/sink.hpp"

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

namespace certkeeper::runtime {

/// `namespace/name`, or `name` for an object that has no namespace.
[[nodiscard]] std::string objectKey(std::string_view ns, std::string_view name);
[[nodiscard]] std::string keyOf(const Json& object);

/// The store behind an `Informer`, which gives its values their type. It does no I/O.
///
/// Only lists and watch events write its entries, so those always converge on the cluster. A reply to a write or a live
/// read becomes an overlay, which hides the entry until the watch reaches the overlay's version or a later list ends.
class Cache : public Sink {
public:
  using Value = std::shared_ptr<const void>;
  using Transform = std::function<Value(const Json& object)>;
  using Handler = std::function<void(const std::string& key, const void* before, const void* after)>;
  using Visitor = std::function<void(const std::string& key, const Value& value)>;

  Cache(Transform transform, Handler handler);

  [[nodiscard]] Value get(const std::string& key) const;
  void forEach(const Visitor& visit) const;
  [[nodiscard]] bool applyingList() const { return applyingList_; }

  /// A list becomes visible only when it is complete.
  void beginList() override;
  void addListed(const Json& object) override;
  void skipListed(const Json& object) override;
  void endList(const std::string& resourceVersion) override;

  void update(const Json& object) override;
  void remove(const Json& object) override;
  void bookmark(const std::string& resourceVersion) override;

  void put(const Json& object);
  void putAbsent(const std::string& key, const Value& expected);

  void mute() override { muted_ = true; }

private:
  struct Entry {
    Value value;
    /// The hash of its `resourceVersion`, or 0 if it has none.
    std::size_t version = 0;
  };
  using Entries = std::map<Interned, Entry, std::less<>>;

  struct Overlay {
    /// Null for an object that is gone.
    Value value;
    std::uint64_t version = 0;
    /// How many lists had begun when this was learned.
    std::uint64_t lists = 0;
  };

  [[nodiscard]] Value makeValue(const std::string& key, const Json& object) const;
  [[nodiscard]] std::uint64_t knownVersion(const std::string& key) const;
  [[nodiscard]] bool passed(const Overlay& overlay) const;
  void applyEvent(const std::string& key, Value value, const std::string& resourceVersion);
  void putOverlay(const std::string& key, Value value, std::uint64_t version);
  void notify(const std::string& key, const Value& before, const Value& after) const;

  Transform transform_;
  Handler handler_;
  bool muted_ = false;
  bool applyingList_ = false;

  Entries entries_;
  Entries listed_;
  std::map<std::string, Overlay> overlays_;
  /// The last version that the watch has seen, or 0 if versions are not numbers.
  std::uint64_t position_ = 0;
  std::uint64_t lists_ = 0;
};

} // namespace certkeeper::runtime
