#include "base/log.hpp"

#include "base/text.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <algorithm>
#include <array>
#include <memory>

namespace certkeeper::log {
namespace {

struct LevelName {
  std::string_view json;
  std::string_view text;
  spdlog::level::level_enum severity;
};

constexpr std::array<LevelName, 4> levels{{{"debug", "DEBUG", spdlog::level::debug},
                                           {"info", "INFO", spdlog::level::info},
                                           {"warn", "WARN", spdlog::level::warn},
                                           {"error", "ERROR", spdlog::level::err}}};

const LevelName& nameOf(Level level) { return levels.at(static_cast<std::size_t>(level)); }

struct Output {
  Output() { logger.set_pattern("%v"); }

  spdlog::logger logger{"certkeeper", std::make_shared<spdlog::sinks::stderr_sink_mt>()};
  Format format = Format::Text;
};

Output& output() {
  static Output instance;
  return instance;
}

/// Printable text has no control characters, so that these two escapes make it a JSON string too.
std::string stringLiteral(std::string_view text) {
  std::string literal = "\"";
  for (const char c : printable(text)) {
    if (c == '"' || c == '\\') {
      literal += '\\';
    }
    literal += c;
  }
  return literal + '"';
}

} // namespace

std::optional<Level> parseLevel(std::string_view name) {
  const auto wanted = lowerCase(trim(name));
  for (std::size_t index = 0; index < levels.size(); ++index) {
    if (levels.at(index).json == wanted) {
      return static_cast<Level>(index);
    }
  }
  return wanted == "warning" ? std::optional(Level::Warning) : std::nullopt;
}

Level level() {
  return static_cast<Level>(std::ranges::find(levels, output().logger.level(), &LevelName::severity) - levels.begin());
}

void setLevel(Level level) { output().logger.set_level(nameOf(level).severity); }

void setFormat(Format format) { output().format = format; }

std::string render(Format format, WallTime time, Level level, std::string_view message, const Fields& fields) {
  const auto stamp = formatTime(time, TimePrecision::Milliseconds);
  if (format == Format::Json) {
    auto line =
        fmt::format(R"({{"time":"{}","level":"{}","msg":{})", stamp, nameOf(level).json, stringLiteral(message));
    for (const auto& [key, value] : fields) {
      line += fmt::format(",{}:{}", stringLiteral(key), stringLiteral(value));
    }
    return line + '}';
  }
  auto line = fmt::format("{} {:5} {}", stamp, nameOf(level).text, printable(message));
  for (const auto& [key, value] : fields) {
    const bool bare = !value.empty() && value.find_first_of(" \"=") == std::string::npos;
    line += fmt::format(" {}={}", key, bare ? printable(value) : stringLiteral(value));
  }
  return line;
}

void write(Level level, std::string_view message, const Fields& fields) {
  auto& [logger, format] = output();
  if (const auto severity = nameOf(level).severity; logger.should_log(severity)) {
    const auto now = std::chrono::floor<Duration>(std::chrono::system_clock::now());
    logger.log(severity, spdlog::string_view_t(render(format, now, level, message, fields)));
  }
}

} // namespace certkeeper::log
