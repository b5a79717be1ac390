#pragma once

#include "runtime/cache.hpp"
#include "runtime/reflector.hpp"

#include <functional>
#include <memory>
#include <optional>
#include <string>

namespace certkeeper::runtime {

/// A live view of some objects, each reduced to a `T`, by `objectKey`. It starts when it is made, and may be made and
/// destroyed at any time, from its own callbacks too.
template <class T>
class Informer {
public:
  /// A snapshot, which is safe to hold across an await. Null for an absent object.
  using Value = std::shared_ptr<const T>;
  /// Returns nothing for an object that is of no interest, which then counts as absent. The items of a list lack
  /// `kind` and `apiVersion`.
  using Transform = std::function<std::optional<T>(const Json& object)>;
  /// Called once for each change to what `get` returns, whether by event, list or `put`; null stands for absent.
  /// During the calls for the first list, `get` sees all of that list and `synced` is still false.
  using OnChange = std::function<void(const std::string& key, const T* before, const T* after)>;

  /// `onStatus` is called when `synced` or `lastError` changes.
  Informer(async::Loop& loop, kube::Client& client, Query query, Transform transform, OnChange onChange,
           std::function<void()> onStatus = {})
      : cache_(std::make_shared<Cache>(untyped(std::move(transform)), untyped(std::move(onChange)))),
        reflector_(loop, client, std::move(query), cache_, std::move(onStatus)) {}

  /// Whether a list has ever been completed.
  [[nodiscard]] bool synced() const { return reflector_.synced(); }
  /// Why the objects cannot be listed or watched at present. `get` goes on with what was last seen.
  [[nodiscard]] const std::optional<kube::ApiError>& lastError() const { return reflector_.lastError(); }

  /// True while `onChange` is told of a change that a list found. The object may have had other versions in between.
  [[nodiscard]] bool applyingList() const { return cache_->applyingList(); }

  [[nodiscard]] Value get(const std::string& key) const { return std::static_pointer_cast<const T>(cache_->get(key)); }

  /// `visit` must not change this informer.
  void forEach(const std::function<void(const std::string& key, const T& value)>& visit) const {
    cache_->forEach([&visit](const std::string& key, const Cache::Value& value) {
      visit(key, *static_cast<const T*>(value.get()));
    });
  }

  /// Stores the reply to a write or a live read at once, unless something newer is known. Older events that are still
  /// on their way do not undo it. An object that the query does not select vanishes again with the next bookmark.
  void put(const Json& object) { std::shared_ptr(cache_)->put(object); }

  /// Like `put`, for a call that found the object gone. `expected` is what `get` returned before that call: absence has
  /// no version, and must not hide an object that was made in the meantime.
  void putAbsent(const std::string& key, const Value& expected) { std::shared_ptr(cache_)->putAbsent(key, expected); }

private:
  static Cache::Transform untyped(Transform transform) {
    return [transform = std::move(transform)](const Json& object) -> Cache::Value {
      auto value = transform(object);
      return value ? std::make_shared<const T>(std::move(*value)) : nullptr;
    };
  }

  static Cache::Handler untyped(OnChange onChange) {
    return [onChange = std::move(onChange)](const std::string& key, const void* before, const void* after) {
      onChange(key, static_cast<const T*>(before), static_cast<const T*>(after));
    };
  }

  /// Shared, so that it survives a handler that destroys the informer.
  std::shared_ptr<Cache> cache_;
  Reflector reflector_;
};

} // namespace certkeeper::runtime
