#pragma once

#include "base/packed.hpp"
#include "controllers/scope/scoped_informer.hpp"

namespace certkeeper::controllers {

/// A ScopedInformer that stores its values packed, for a kind of which there may be very many. Each `get` makes a new
/// copy, so a pointer into the result is valid only while the result is held.
template <class T>
class PackedInformer : private ScopedInformer<Packed<T>> {
  using Base = ScopedInformer<Packed<T>>;

public:
  PackedInformer(runtime::Manager& manager, const Scope& scope, runtime::Query query, T (*read)(const Json& object),
                 const typename runtime::Informer<T>::OnChange& onChange, const std::function<void()>& onStatus)
      : Base(
            manager, scope, std::move(query), [read](const Json& object) { return Packed<T>(read(object)); },
            [onChange](const std::string& key, const Packed<T>* before, const Packed<T>* after) {
              onChange(key, unpacked(before).get(), unpacked(after).get());
            },
            onStatus) {}

  using Base::synced;
  using Base::unknownResource;

  [[nodiscard]] bool contains(const std::string& key) const { return Base::get(key) != nullptr; }
  [[nodiscard]] std::shared_ptr<const T> get(const std::string& key) const { return unpacked(Base::get(key).get()); }
  void forEach(const std::function<void(const std::string& key, const T& value)>& visit) const {
    Base::forEach([&visit](const std::string& key, const Packed<T>& value) { visit(key, value.unpack()); });
  }
  void put(const Json& object) { Base::in(kube::namespaceOf(object)).put(object); }

private:
  static std::shared_ptr<const T> unpacked(const Packed<T>* value) {
    return value == nullptr ? nullptr : std::make_shared<const T>(value->unpack());
  }
};

} // namespace certkeeper::controllers
