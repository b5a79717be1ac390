#include "cli/terminal/table.hpp"

#include "base/text.hpp"

#include <algorithm>

namespace certkeeper::terminal {
namespace {

constexpr std::size_t columnGap = 3;

/// Counts UTF-8 characters rather than bytes, as kubectl does.
std::size_t widthOf(const Cell& cell) {
  return static_cast<std::size_t>(
      std::ranges::count_if(printable(cell.text), [](unsigned char byte) { return (byte & 0xC0U) != 0x80U; }));
}

} // namespace

std::string renderTable(const std::vector<Row>& rows, Style style) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], widthOf(row[column]));
    }
  }
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      text += style.paint(row[column].text, row[column].color);
      text.append(widths[column] - widthOf(row[column]) + columnGap, ' ');
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

} // namespace certkeeper::terminal
