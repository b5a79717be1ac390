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

/// Accepts one to 18 digits, with no sign or white space.
[[nodiscard]] std::optional<std::int64_t> parseUnsigned(std::string_view digits, int base = 10);

/// Converts text that starts with a UTF-16 byte order mark, as PowerShell saves it. Removes every byte order mark,
/// since files that were joined with `cat` have them in the middle too.
[[nodiscard]] std::string toUtf8(std::string_view bytes);

/// Makes text safe for a terminal or a log. Control characters, direction overrides and invalid UTF-8 are escaped, as
/// in `\x1b`.
[[nodiscard]] std::string printable(std::string_view text);

/// Cuts text to at most `bytes` bytes, between characters, and marks the cut with `...`.
[[nodiscard]] std::string shorten(std::string_view text, std::size_t bytes);

/// Prepares untrusted text for a message: makes it printable, shortens it and puts it in double quotes.
[[nodiscard]] std::string quote(std::string_view text);

[[nodiscard]] std::string encodeBase64(std::string_view bytes);

/// Ignores white space and missing padding.
[[nodiscard]] std::optional<std::string> decodeBase64(std::string_view text);

} // namespace certkeeper
