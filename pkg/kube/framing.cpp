#include "kube/framing.hpp"

#include <algorithm>

namespace certkeeper::kube {

void SubtreeFilter::readInString(char c) {
  constexpr std::size_t longestKey = 128;
  inString_ = escaped_ || c != '"';
  escaped_ = !escaped_ && c == '\\';
  if (inString_ && skippedDepth_ == 0 && latest_.size() < longestKey) {
    latest_ += c;
  }
}

std::string SubtreeFilter::feed(std::string_view piece) {
  if (keys_.empty()) {
    return std::string(piece);
  }
  std::string kept;
  for (const char c : piece) {
    const bool opens = c == '{' || c == '[';
    if (!inString_ && afterKey_ && opens) {
      kept += "null";
      skippedDepth_ = 1;
      afterKey_ = false;
      continue;
    }
    if (skippedDepth_ == 0) {
      kept += c;
    }
    if (inString_) {
      readInString(c);
    } else if (c == '"') {
      inString_ = true;
      afterKey_ = false;
      latest_.clear();
    } else if (skippedDepth_ > 0) {
      skippedDepth_ += opens ? 1 : 0;
      skippedDepth_ -= c == '}' || c == ']' ? 1 : 0;
    } else if (c > ' ') {
      afterKey_ = c == ':' && (std::ranges::count(keys_, latest_) > 0) == (mode_ == Mode::DropThese);
    }
  }
  return kept;
}

} // namespace certkeeper::kube
