#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace certkeeper::metrics {

/// A queue of lines that mostly repeat the line before them, as the samples of one metric do. A name, a label or a
/// value that is repeated in the same position takes one byte.
class SimilarLines {
public:
  /// `line` ends with its only newline, and has no NUL.
  void push(std::string_view line);
  /// Removes the first line, and appends it to `text`.
  void popInto(std::string& text);

  [[nodiscard]] bool empty() const { return bytes_.empty(); }
  [[nodiscard]] std::size_t storedBytes() const { return bytes_.size(); }

private:
  std::deque<char> bytes_;
  /// The last field that was pushed, and popped, in each position.
  std::vector<std::string> pushed_;
  std::vector<std::string> popped_;
};

} // namespace certkeeper::metrics
