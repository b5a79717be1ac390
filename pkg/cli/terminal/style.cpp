#include "cli/terminal/style.hpp"

#include "base/text.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <unistd.h>

namespace certkeeper::terminal {
namespace {

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

int graphicRendition(Color color) {
  switch (color) {
  case Color::None: return 0;
  case Color::Red: return 31;
  case Color::Yellow: return 33;
  case Color::Green: return 32;
  case Color::Bold: return 1;
  case Color::Dim: return 2;
  }
  return 0;
}

} // namespace

Style Style::of(int descriptor) {
  return Style(isatty(descriptor) == 1 && variable("NO_COLOR").empty() && variable("TERM") != "dumb");
}

std::string Style::paint(std::string_view text, Color color) const {
  if (!colored_ || color == Color::None || text.empty()) {
    return printable(text);
  }
  return fmt::format("\x1b[{}m{}\x1b[0m", graphicRendition(color), printable(text));
}

} // namespace certkeeper::terminal
