#pragma once

#include "base/result.hpp"

#include <nlohmann/json.hpp>

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// Reading JSON of any shape without exceptions: a field that is absent, or of another type, reads as empty.
namespace certkeeper {

using Json = nlohmann::json;

/// The keys that lead to a field, such as `{"metadata", "name"}`. No keys means the value itself.
using JsonPath = std::initializer_list<std::string_view>;

inline constexpr std::size_t maxJsonDepth = 256;
/// A parsed value takes up to 80 bytes, however short its text.
inline constexpr std::size_t maxJsonValues = 1'000'000;

/// The references that these return point into `root`.
[[nodiscard]] const Json& at(const Json& root, JsonPath path);
[[nodiscard]] const Json::array_t& itemsAt(const Json& root, JsonPath path = {});
[[nodiscard]] const Json::object_t& membersAt(const Json& root, JsonPath path = {});

[[nodiscard]] std::string stringAt(const Json& root, JsonPath path = {});
/// The strings of an array; other items are left out.
[[nodiscard]] std::vector<std::string> stringsAt(const Json& root, JsonPath path = {});
[[nodiscard]] std::optional<std::int64_t> integerAt(const Json& root, JsonPath path = {});
[[nodiscard]] bool boolAt(const Json& root, JsonPath path = {});

/// Refuses what is past `maxJsonDepth` or `maxJsonValues`. The error never quotes the text, which may hold a key.
[[nodiscard]] Result<Json> parseJson(std::string_view text);

/// For code that scans JSON text and is inside a string: how many bytes it can skip before it may meet a quote or a
/// backslash.
[[nodiscard]] std::size_t plainBytesAtStart(std::string_view text);

/// On one line, or indented by `indent` spaces. Bytes that are not UTF-8 become U+FFFD.
[[nodiscard]] std::string dumpJson(const Json& value, int indent = -1);

} // namespace certkeeper
