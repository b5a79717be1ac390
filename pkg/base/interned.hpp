#pragma once

#include <compare>
#include <concepts>
#include <string>
#include <string_view>
#include <utility>

namespace certkeeper {

/// An immutable string that the process stores once, however many copies there are. A copy is the size of a pointer.
/// Only the loop's thread may use these.
class Interned {
public:
  Interned() = default;
  template <std::convertible_to<std::string_view> Text>
  Interned(const Text& text) : entry_(acquire(text)) {} // NOLINT(google-explicit-constructor)
  Interned(const Interned& other);
  Interned(Interned&& other) noexcept : entry_(std::exchange(other.entry_, nullptr)) {}
  Interned& operator=(Interned other) noexcept {
    std::swap(entry_, other.entry_);
    return *this;
  }
  ~Interned();

  [[nodiscard]] std::string_view view() const;
  [[nodiscard]] std::string str() const { return std::string(view()); }
  [[nodiscard]] bool empty() const { return entry_ == nullptr; }

  bool operator==(const Interned&) const = default;
  std::strong_ordering operator<=>(const Interned& other) const { return view() <=> other.view(); }
  template <std::convertible_to<std::string_view> Text>
  bool operator==(const Text& text) const {
    return view() == std::string_view(text);
  }
  template <std::convertible_to<std::string_view> Text>
  std::strong_ordering operator<=>(const Text& text) const {
    return view() <=> std::string_view(text);
  }

  /// How many different strings the process holds.
  [[nodiscard]] static std::size_t count();

  struct Entry;

private:
  [[nodiscard]] static Entry* acquire(std::string_view text);

  /// Null for the empty string.
  Entry* entry_ = nullptr;
};

} // namespace certkeeper
