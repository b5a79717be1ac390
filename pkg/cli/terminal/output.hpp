#pragma once

#include "base/result.hpp"

#include <nlohmann/json_fwd.hpp>

#include <string>
#include <string_view>

namespace certkeeper::terminal {

enum class OutputFormat { Table, Json, Yaml };

/// The value of `--output`.
[[nodiscard]] Result<OutputFormat> parseOutputFormat(std::string_view name);

/// YAML if that is asked for, and JSON otherwise, with a final newline. Every string goes through `printable`, so that
/// it is still safe after `jq -r`.
[[nodiscard]] std::string renderDocument(const nlohmann::json& document, OutputFormat format);

/// One word of a command that the user may paste into a shell.
[[nodiscard]] std::string shellWord(std::string_view text);

} // namespace certkeeper::terminal
