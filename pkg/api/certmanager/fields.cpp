#include "api/certmanager/fields.hpp"

#include "base/text.hpp"

#include <algorithm>

namespace certkeeper::certmanager {

Fields::Fields(const Json& object, std::string path, Names known, std::optional<Error>& mistake)
    : object_(object), path_(std::move(path)), mistake_(mistake) {
  for (const auto& [field, value] : membersAt(object)) {
    if (!value.is_null() && std::ranges::count(known, field) == 0) {
      require(false, shorten(printable(field), 100),
              "certkeeper does not know this field: correct its spelling, or remove it");
    }
  }
}

std::string Fields::pathOf(std::string_view field) const {
  return field.empty() ? path_ : fmt::format("{}.{}", path_, field);
}

Fields Fields::object(std::string_view field, Names known) const {
  return {json(field), pathOf(field), known, mistake_};
}

std::vector<Fields> Fields::objects(std::string_view field, Names known) const {
  std::vector<Fields> items;
  for (const auto& item : itemsAt(object_, {field})) {
    items.emplace_back(item, fmt::format("{}[{}]", pathOf(field), items.size()), known, mistake_);
  }
  return items;
}

std::optional<Duration> Fields::duration(std::string_view field) const {
  if (!has(field)) {
    return std::nullopt;
  }
  const auto value = text(field);
  const auto parsed = parseDuration(value);
  const bool valid = parsed && value.find('d') == std::string::npos;
  require(valid, field, quote(value) + " is not a duration: use h, m and s, as in 2160h or 1h30m");
  return valid ? std::optional(*parsed) : std::nullopt;
}

std::size_t Fields::choice(std::string_view field, Names values) const {
  const auto value = text(field);
  const auto* found = value.empty() ? values.begin() : std::ranges::find(values, value);
  if (found == values.end()) {
    require(false, field, fmt::format("{} is not one of {}", quote(value), join({values.begin(), values.end()})));
    return 0;
  }
  return static_cast<std::size_t>(found - values.begin());
}

void Fields::require(bool holds, std::string_view field, const std::string& otherwise) const {
  if (!holds && !mistake_) {
    mistake_ = fail("{}: {}", pathOf(field), otherwise);
  }
}

} // namespace certkeeper::certmanager
