#pragma once

#include "cli/terminal/style.hpp"

#include <string>
#include <utility>
#include <vector>

namespace certkeeper::terminal {

/// The text may come from outside: it is escaped when the table is rendered.
struct Cell {
  Cell(std::string content, Color tint = Color::None) : text(std::move(content)), color(tint) {}
  Cell(const char* content, Color tint = Color::None) : text(content), color(tint) {}

  std::string text;
  Color color;
};

using Row = std::vector<Cell>;

/// Sets columns three spaces apart, as kubectl does. The first row holds any headings, and rows may differ in length.
[[nodiscard]] std::string renderTable(const std::vector<Row>& rows, Style style);

} // namespace certkeeper::terminal
