#include "base/text.hpp"

#include <boost/algorithm/string/erase.hpp>
#include <boost/endian/conversion.hpp>
#include <boost/nowide/utf/convert.hpp>
#include <fmt/format.h>
#include <openssl/evp.h>

#include <algorithm>
#include <charconv>

namespace certkeeper {
namespace {

constexpr std::string_view whiteSpace = " \t\r\n\f\v";

bool isContinuation(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U; }

/// The length of the character at the start of `text`, or 0 if it must not be printed.
std::size_t printableLength(std::string_view text) {
  namespace utf = boost::nowide::utf;
  const auto* end = text.begin();
  const auto code = utf::utf_traits<char>::decode(end, text.end());
  const auto within = [code](utf::code_point first, utf::code_point last) { return code >= first && code <= last; };
  const bool isControl = code < 0x20 || within(0x7F, 0x9F) || within(0x2028, 0x202E) || within(0x2066, 0x2069);
  return code == utf::illegal || code == utf::incomplete || isControl ? 0
                                                                      : static_cast<std::size_t>(end - text.begin());
}

} // namespace

std::string_view trim(std::string_view text) {
  const auto first = text.find_first_not_of(whiteSpace);
  if (first == std::string_view::npos) {
    return {};
  }
  return text.substr(first, text.find_last_not_of(whiteSpace) - first + 1);
}

std::string lowerCase(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(),
                         [](char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; });
  return lower;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  while (!text.empty()) {
    const auto end = std::min(text.find(separator), text.size());
    if (const auto part = trim(text.substr(0, end)); !part.empty()) {
      parts.emplace_back(part);
    }
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return parts;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  return fmt::format("{}", fmt::join(parts, separator));
}

std::optional<std::int64_t> parseUnsigned(std::string_view digits, int base) {
  if (digits.empty() || digits.size() > 18 || digits.front() == '-') {
    return std::nullopt;
  }
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base);
  return error == std::errc{} && end == digits.end() ? std::optional(value) : std::nullopt;
}

std::string toUtf8(std::string_view bytes) {
  std::string text(bytes);
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    const auto load = bytes.front() == '\xFE' ? boost::endian::load_big_u16 : boost::endian::load_little_u16;
    std::u16string units;
    for (; bytes.size() >= 2; bytes.remove_prefix(2)) {
      units += static_cast<char16_t>(load(reinterpret_cast<const unsigned char*>(bytes.data())));
    }
    text = boost::nowide::utf::convert_string<char>(units.data(), units.data() + units.size());
  }
  boost::erase_all(text, "\xEF\xBB\xBF");
  return text;
}

std::string printable(std::string_view text) {
  std::string safe;
  safe.reserve(text.size());
  while (!text.empty()) {
    const auto length = printableLength(text);
    if (length > 0) {
      safe += text.substr(0, length);
    } else if (text.front() == '\n') {
      safe += "\\n";
    } else {
      safe += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return safe;
}

std::string shorten(std::string_view text, std::size_t bytes) {
  if (text.size() <= bytes) {
    return std::string(text);
  }
  constexpr std::string_view mark = "...";
  auto end = bytes - std::min(bytes, mark.size());
  while (end > 0 && isContinuation(text[end])) {
    --end;
  }
  return std::string(text.substr(0, end)).append(mark.substr(0, bytes));
}

std::string quote(std::string_view text) { return fmt::format("\"{}\"", printable(shorten(text, 300))); }

std::string encodeBase64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4 + 1, '\0');
  const int length =
      EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                      reinterpret_cast<const unsigned char*>(bytes.data()), static_cast<int>(bytes.size()));
  text.resize(static_cast<std::size_t>(length));
  return text;
}

std::optional<std::string> decodeBase64(std::string_view text) {
  std::string digits(text);
  std::erase_if(digits, [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); });
  digits.erase(digits.find_last_not_of('=') + 1);
  // OpenSSL reads a '-' as the end of the text, and a '=' as a zero.
  if (digits.size() % 4 == 1 || digits.find('=') != std::string::npos || digits.find('-') != std::string::npos) {
    return std::nullopt;
  }
  const auto size = digits.size() * 3 / 4;
  digits.resize((digits.size() + 3) / 4 * 4, 'A');
  std::string bytes(digits.size(), '\0');
  if (EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                      reinterpret_cast<const unsigned char*>(digits.data()),
                      static_cast<int>(digits.size())) < static_cast<int>(size)) {
    return std::nullopt;
  }
  bytes.resize(size);
  return bytes;
}

} // namespace certkeeper
