#include "base/packed.hpp"

#include <boost/algorithm/hex.hpp>

#include <algorithm>

namespace certkeeper::packing {
namespace {

/// A number is written seven bits at a time, and each byte but the last has its top bit set.
constexpr unsigned bitsPerByte = 7;
constexpr unsigned moreFollows = 0x80;

/// The number before a text gives its form, and its size in bytes or the place of the text that it repeats.
enum TextForm : std::uint8_t { Plain, Digest, Repeat };
constexpr std::size_t forms = 3;
constexpr std::size_t maxRememberedTexts = 32;

/// Fingerprints are much of what is packed, and take half the room as bytes.
bool isHexDigest(std::string_view text) {
  constexpr std::size_t shortestDigest = 16;
  return text.size() >= shortestDigest && text.size() % 2 == 0 &&
         std::ranges::all_of(text, [](char c) { return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'f'); });
}

} // namespace

void Writer::number(std::uint64_t value) {
  for (; value >= moreFollows; value >>= bitsPerByte) {
    bytes_ += static_cast<char>(value | moreFollows);
  }
  bytes_ += static_cast<char>(value);
}

std::uint64_t Reader::number() {
  std::uint64_t value = 0;
  for (unsigned shift = 0;; shift += bitsPerByte) {
    const std::uint64_t byte = static_cast<unsigned char>(*next_++);
    value |= (byte & (moreFollows - 1)) << shift;
    if (byte < moreFollows) {
      return value;
    }
  }
}

void Writer::text(std::string_view value) {
  const auto earlier = std::ranges::find(texts_, value, &decltype(texts_)::value_type::first);
  if (earlier != texts_.end()) {
    number((earlier->second * forms) + Repeat);
    return;
  }
  if (!value.empty() && texts_.size() < maxRememberedTexts) {
    texts_.emplace_back(value, bytes_.size());
  }
  if (isHexDigest(value)) {
    number((value.size() / 2 * forms) + Digest);
    boost::algorithm::unhex(value.begin(), value.end(), std::back_inserter(bytes_));
  } else {
    number((value.size() * forms) + Plain);
    bytes_ += value;
  }
}

std::string Reader::text() {
  const auto header = number();
  if (header % forms == Repeat) {
    auto earlier = *this;
    earlier.next_ = first_ + (header / forms);
    return earlier.text();
  }
  const std::string_view bytes(next_, header / forms);
  next_ += bytes.size();
  if (header % forms == Plain) {
    return std::string(bytes);
  }
  std::string digest(2 * bytes.size(), '\0');
  boost::algorithm::hex_lower(bytes.begin(), bytes.end(), digest.data());
  return digest;
}

// NOLINTBEGIN(modernize-avoid-c-arrays)
std::unique_ptr<char[]> Writer::bytes() const {
  auto copy = std::make_unique<char[]>(bytes_.size());
  std::ranges::copy(bytes_, copy.get());
  return copy;
}
// NOLINTEND(modernize-avoid-c-arrays)

} // namespace certkeeper::packing
