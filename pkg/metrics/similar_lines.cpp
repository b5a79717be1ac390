#include "metrics/similar_lines.hpp"

#include <algorithm>

namespace certkeeper::metrics {
namespace {

constexpr char sameField = '\0';

bool endsField(char character) { return character == '{' || character == ',' || character == ' ' || character == '\n'; }

std::string& fieldAt(std::vector<std::string>& fields, std::size_t position) {
  return position < fields.size() ? fields[position] : fields.emplace_back();
}

} // namespace

void SimilarLines::push(std::string_view line) {
  for (std::size_t position = 0; !line.empty(); ++position) {
    const auto field = line.substr(0, std::ranges::find_if(line, endsField) - line.begin() + 1);
    line.remove_prefix(field.size());
    if (auto& last = fieldAt(pushed_, position); field == last) {
      bytes_.push_back(sameField);
    } else {
      last = field;
      bytes_.insert(bytes_.end(), field.begin(), field.end());
    }
  }
}

void SimilarLines::popInto(std::string& text) {
  for (std::size_t position = 0; position == 0 || !text.ends_with('\n'); ++position) {
    auto& field = fieldAt(popped_, position);
    if (bytes_.front() == sameField) {
      bytes_.pop_front();
    } else {
      const auto end = std::ranges::find_if(bytes_, endsField) + 1;
      field.assign(bytes_.begin(), end);
      bytes_.erase(bytes_.begin(), end);
    }
    text += field;
  }
}

} // namespace certkeeper::metrics
