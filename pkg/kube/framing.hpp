#pragma once

#include "base/result.hpp"

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// What happens to a reply's bytes, in pieces of any size, before they are parsed.
namespace certkeeper::kube {

/// Copies JSON text, with `null` in place of each object or array that stands under one of the given keys.
class SubtreeFilter {
public:
  explicit SubtreeFilter(std::vector<std::string> keys) : keys_(std::move(keys)) {}

  /// Returns what is left of `piece`.
  [[nodiscard]] std::string feed(std::string_view piece);

private:
  void readInString(char c);

  std::vector<std::string> keys_;
  /// The start of the latest string, which is a key if a colon follows.
  std::string latest_;
  bool inString_ = false;
  bool escaped_ = false;
  bool afterKey_ = false;
  std::size_t skippedDepth_ = 0;
};

class LineSplitter {
public:
  explicit LineSplitter(std::size_t longestLine) : longestLine_(longestLine) {}

  /// Fails as soon as a line is too long, complete or not.
  [[nodiscard]] Result<> feed(std::string_view piece);
  /// The next complete line that is not blank, without its newline.
  [[nodiscard]] std::optional<std::string> next();

private:
  std::size_t longestLine_;
  std::deque<std::string> lines_;
  std::string partial_;
};

} // namespace certkeeper::kube
