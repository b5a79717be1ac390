#pragma once

#include <string>
#include <string_view>

namespace certkeeper::terminal {

enum class Color { None, Red, Yellow, Green, Bold, Dim };

/// Whether output is coloured. The default is plain.
class Style {
public:
  Style() = default;
  explicit Style(bool colored) : colored_(colored) {}

  /// Uses colour if `descriptor` is a terminal that is not dumb, and `NO_COLOR` is unset or empty.
  [[nodiscard]] static Style of(int descriptor);

  /// Escapes `text` with `printable`, and colours it.
  [[nodiscard]] std::string paint(std::string_view text, Color color = Color::None) const;

private:
  bool colored_ = false;
};

} // namespace certkeeper::terminal
