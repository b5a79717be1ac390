#include "kube/framing.hpp"

#include "base/text.hpp"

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
      afterKey_ = c == ':' && std::ranges::find(keys_, latest_) != keys_.end();
    }
  }
  return kept;
}

Result<> LineSplitter::feed(std::string_view piece) {
  while (true) {
    const auto end = piece.find('\n');
    const auto part = piece.substr(0, end);
    if (partial_.size() + part.size() > longestLine_) {
      return fail("a line is over the limit of {} KiB", longestLine_ >> 10U);
    }
    partial_ += part;
    if (end == std::string_view::npos) {
      return {};
    }
    if (auto line = std::exchange(partial_, {}); !trim(line).empty()) {
      lines_.push_back(std::move(line));
    }
    piece.remove_prefix(end + 1);
  }
}

std::optional<std::string> LineSplitter::next() {
  if (lines_.empty()) {
    return std::nullopt;
  }
  auto line = std::move(lines_.front());
  lines_.pop_front();
  return line;
}

} // namespace certkeeper::kube
