#pragma once

#include "cli/terminal/style.hpp"

#include <string>
#include <utility>
#include <vector>

namespace certkeeper::terminal {

/// Any text, from anywhere: it is made printable when the table is rendered.
struct Cell {
  Cell(std::string content, Color tint = Color::None) : text(std::move(content)), color(tint) {}
  Cell(const char* content, Color tint = Color::None) : text(content), color(tint) {}

  std::string text;
  Color color;
};

using Row = std::vector<Cell>;

/// Columns three spaces apart, as kubectl sets them. Headings are simply the first row. Rows may differ in length.
[[nodiscard]] std::string renderTable(const std::vector<Row>& rows, Style style);

} // namespace certkeeper::terminal
