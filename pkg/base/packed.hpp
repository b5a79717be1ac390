#pragma once

#include <boost/pfr/core.hpp>

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace certkeeper {

/// The encoding behind `Packed`. The bytes never leave the process, so they have no version and are not checked.
namespace packing {

using Pointers = std::vector<std::shared_ptr<const void>>;

template <class T, template <class...> class Template>
inline constexpr bool isA = false;
template <class... Arguments, template <class...> class Template>
inline constexpr bool isA<Template<Arguments...>, Template> = true;

template <class T>
concept Map = requires { typename T::mapped_type; };

/// Visits the members of a pair, of an aggregate, or of a class that lists them in `fields()`.
template <class T>
void forEachField(T& value, auto&& visit) {
  if constexpr (isA<std::remove_const_t<T>, std::pair>) {
    visit(value.first);
    visit(value.second);
  } else if constexpr (requires { value.fields(); }) {
    std::apply([&visit](auto&... field) { (visit(field), ...); }, value.fields());
  } else {
    boost::pfr::for_each_field(value, [&visit](auto& field) { visit(field); });
  }
}

class Writer {
public:
  template <class Value>
  void operator()(Value& value) {
    using T = std::remove_const_t<Value>;
    if constexpr (std::is_same_v<T, std::string>) {
      text(value);
    } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      number(static_cast<std::uint64_t>(value));
    } else if constexpr (isA<T, std::chrono::duration>) {
      number(static_cast<std::uint64_t>(value.count()));
    } else if constexpr (isA<T, std::chrono::time_point>) {
      number(static_cast<std::uint64_t>(value.time_since_epoch().count()));
    } else if constexpr (isA<T, std::optional>) {
      number(value ? 1 : 0);
      if (value) {
        (*this)(*value);
      }
    } else if constexpr (isA<T, std::shared_ptr>) {
      number(value ? pointers.size() + 1 : 0);
      if (value) {
        pointers.push_back(value);
      }
    } else if constexpr (std::ranges::range<T>) {
      number(value.size());
      for (auto& item : value) {
        (*this)(item);
      }
    } else {
      forEachField(value, *this);
    }
  }

  /// Returns the bytes in an allocation of their exact size.
  [[nodiscard]] std::unique_ptr<char[]> bytes() const; // NOLINT(modernize-avoid-c-arrays)

  Pointers pointers;

private:
  void number(std::uint64_t value);
  void text(std::string_view value);

  std::string bytes_;
  /// The first few texts, each with its place in `bytes_`.
  std::vector<std::pair<std::string_view, std::size_t>> texts_;
};

class Reader {
public:
  Reader(const char* bytes, const Pointers* pointers) : first_(bytes), next_(bytes), pointers_(pointers) {}

  /// A container must be empty.
  template <class T>
  void operator()(T& value) {
    if constexpr (std::is_same_v<T, std::string>) {
      value = text();
    } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      value = static_cast<T>(number());
    } else if constexpr (isA<T, std::chrono::duration>) {
      value = T(static_cast<typename T::rep>(number()));
    } else if constexpr (isA<T, std::chrono::time_point>) {
      value = T(read<typename T::duration>());
    } else if constexpr (isA<T, std::optional>) {
      value = number() == 0 ? T() : T(read<typename T::value_type>());
    } else if constexpr (isA<T, std::shared_ptr>) {
      const auto place = number();
      value = place == 0 ? nullptr : std::static_pointer_cast<typename T::element_type>(pointers_->at(place - 1));
    } else if constexpr (Map<T>) {
      for (auto left = number(); left > 0; --left) {
        (*this)(value[read<typename T::key_type>()]);
      }
    } else if constexpr (std::ranges::range<T>) {
      for (auto left = number(); left > 0; --left) {
        value.insert(value.end(), read<typename T::value_type>());
      }
    } else {
      forEachField(value, *this);
    }
  }

  template <class T>
  [[nodiscard]] T read() {
    T value{};
    (*this)(value);
    return value;
  }

private:
  std::uint64_t number();
  std::string text();

  const char* first_;
  const char* next_;
  const Pointers* pointers_;
};

} // namespace packing

/// A value as a few bytes in one allocation, for what the operator keeps of every certificate and seldom reads. An
/// empty string or container takes one byte here, and 24 to 48 in a struct. What a `shared_ptr` points to stays shared.
template <class T>
class Packed {
public:
  explicit Packed(T value) {
    packing::Writer writer;
    writer(value);
    bytes_ = writer.bytes();
    if (!writer.pointers.empty()) {
      pointers_ = std::make_unique<const packing::Pointers>(std::move(writer.pointers));
    }
  }

  [[nodiscard]] T unpack() const { return packing::Reader(bytes_.get(), pointers_.get()).read<T>(); }

private:
  std::unique_ptr<char[]> bytes_; // NOLINT(modernize-avoid-c-arrays)
  /// Null if there are none, as is usual.
  std::unique_ptr<const packing::Pointers> pointers_;
};

} // namespace certkeeper
