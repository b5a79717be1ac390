#pragma once

#include "base/result.hpp"

#include <nlohmann/json_fwd.hpp>

#include <string>
#include <string_view>

namespace certkeeper::terminal {

enum class OutputFormat { Table, Json, Yaml };

/// Parses the value of `--output`.
[[nodiscard]] Result<OutputFormat> parseOutputFormat(std::string_view name);

/// Renders YAML or JSON, with a final newline. Every string goes through `printable`, so that it is still safe for a
/// terminal after `jq -r`.
[[nodiscard]] std::string renderDocument(const nlohmann::json& document, OutputFormat format);

/// Quotes `text` as one word of a command that the user may paste into a shell.
[[nodiscard]] std::string shellWord(std::string_view text);

} // namespace certkeeper::terminal
