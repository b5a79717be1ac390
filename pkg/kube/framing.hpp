#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace certkeeper::kube {

/// Copies JSON text that arrives in pieces of any size, and writes `null` for some of its objects and arrays. They are
/// chosen by their key, at any depth.
class SubtreeFilter {
public:
  enum class Mode { DropThese, KeepOnlyThese };

  explicit SubtreeFilter(std::vector<std::string> keys, Mode mode = Mode::DropThese)
      : keys_(std::move(keys)), mode_(mode) {}

  /// Returns what is left of `piece`.
  [[nodiscard]] std::string feed(std::string_view piece);

private:
  void readInString(char c);

  std::vector<std::string> keys_;
  Mode mode_;
  /// The start of the latest string, which is a key if a colon follows.
  std::string latest_;
  bool inString_ = false;
  bool escaped_ = false;
  bool afterKey_ = false;
  std::size_t skippedDepth_ = 0;
};

} // namespace certkeeper::kube
