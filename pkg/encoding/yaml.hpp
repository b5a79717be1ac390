#pragma once

#include "base/file.hpp"
#include "encoding/json.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace certkeeper {

inline constexpr std::size_t maxYamlBytes = std::size_t{8} << 20U;
inline constexpr std::size_t maxYamlDepth = 100;
/// Values in a text, with its aliases expanded.
inline constexpr std::size_t maxYamlValues = 500'000;

/// The documents of a YAML or JSON text, without the empty ones, typed as kubectl types them. Reads UTF-8 and UTF-16,
/// anchors and merge keys. Errors give the line; the caller adds the file's name.
[[nodiscard]] Result<std::vector<Json>> parseYamlDocuments(std::string_view text);

/// The same for a text of one document. An empty text gives null.
[[nodiscard]] Result<Json> parseYaml(std::string_view text);

/// Block style with sorted keys, as kubectl prints. It ends in a newline.
[[nodiscard]] std::string dumpYaml(const Json& value);

} // namespace certkeeper
