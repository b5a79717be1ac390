#pragma once

#include "base/time.hpp"

#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// One line on stderr for each record. Messages and values are escaped here, so callers pass outside text as it is.
namespace certkeeper::log {

enum class Level { Debug, Info, Warning, Error };
enum class Format { Text, Json };

struct Field {
  std::string_view key;
  std::string value;
};
using Fields = std::vector<Field>;

[[nodiscard]] std::optional<Level> parseLevel(std::string_view name);
[[nodiscard]] Level level();
void setLevel(Level level);
void setFormat(Format format);

[[nodiscard]] std::string render(Format format, WallTime time, Level level, std::string_view message,
                                 const Fields& fields);

void write(Level level, std::string_view message, const Fields& fields = {});
inline void debug(std::string_view message, const Fields& fields = {}) { write(Level::Debug, message, fields); }
inline void info(std::string_view message, const Fields& fields = {}) { write(Level::Info, message, fields); }
inline void warning(std::string_view message, const Fields& fields = {}) { write(Level::Warning, message, fields); }
inline void error(std::string_view message, const Fields& fields = {}) { write(Level::Error, message, fields); }

} // namespace certkeeper::log
