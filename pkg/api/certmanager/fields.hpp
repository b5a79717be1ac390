#pragma once

#include "base/time.hpp"
#include "encoding/json.hpp"

namespace certkeeper::certmanager {

/// One object within a spec. Reading it records the first mistake of the whole spec, with the path of its field.
class Fields {
public:
  using Names = std::initializer_list<std::string_view>;

  /// Any field but those in `known` is a mistake, so that none is silently ignored.
  Fields(const Json& object, std::string path, Names known, std::optional<Error>& mistake);

  [[nodiscard]] Fields object(std::string_view field, Names known) const;
  /// The objects of a list.
  [[nodiscard]] std::vector<Fields> objects(std::string_view field, Names known) const;

  [[nodiscard]] bool exists() const { return !object_.is_null(); }
  [[nodiscard]] bool has(std::string_view field) const { return !at(object_, {field}).is_null(); }
  [[nodiscard]] const Json& json(std::string_view field) const { return at(object_, {field}); }
  [[nodiscard]] std::string text(std::string_view field) const { return stringAt(object_, {field}); }
  [[nodiscard]] std::vector<std::string> texts(std::string_view field) const { return stringsAt(object_, {field}); }
  [[nodiscard]] bool flag(std::string_view field) const { return boolAt(object_, {field}); }
  [[nodiscard]] std::optional<std::int64_t> number(std::string_view field) const { return integerAt(object_, {field}); }
  /// As Go reads it, which has no unit for days.
  [[nodiscard]] std::optional<Duration> duration(std::string_view field) const;
  /// The position of its value among `values`. It is 0 if the field is absent or wrong.
  [[nodiscard]] std::size_t choice(std::string_view field, Names values) const;

  void require(bool holds, std::string_view field, const std::string& otherwise) const;

  template <class T>
  [[nodiscard]] T take(std::string_view field, Result<T> result) const {
    require(result.has_value(), field, result ? "" : result.error().message);
    return result ? std::move(*result) : T{};
  }

private:
  [[nodiscard]] std::string pathOf(std::string_view field) const;

  const Json& object_;
  std::string path_;
  std::optional<Error>& mistake_;
};

} // namespace certkeeper::certmanager
