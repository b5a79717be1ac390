#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace certkeeper {

[[nodiscard]] std::string_view trim(std::string_view text);
[[nodiscard]] std::string lowerCase(std::string_view text);

/// The trimmed parts between separators; empty parts are dropped.
[[nodiscard]] std::vector<std::string> split(std::string_view text, char separator);
[[nodiscard]] std::string join(const std::vector<std::string>& parts, std::string_view separator = ", ");

/// Digits alone, and at most 18 of them.
[[nodiscard]] std::optional<std::int64_t> parseUnsigned(std::string_view digits, int base = 10);

/// Text that is safe on a terminal and in a log: control characters, direction overrides and bytes that are no
/// UTF-8 are spelled out, as `\x1b`.
[[nodiscard]] std::string printable(std::string_view text);

/// At most `bytes` bytes, cut between characters and marked with `...`.
[[nodiscard]] std::string shorten(std::string_view text, std::size_t bytes);

/// A value from outside for use in a message: printable, shortened, in double quotes.
[[nodiscard]] std::string quote(std::string_view text);

[[nodiscard]] std::string encodeBase64(std::string_view bytes);

/// Ignores white space and missing padding.
[[nodiscard]] std::optional<std::string> decodeBase64(std::string_view text);

} // namespace certkeeper
