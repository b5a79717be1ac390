#include "encoding/yaml.hpp"

#include <array>
#include <cstdio>
#include <cstring>
#include <memory>

namespace certkeeper {
namespace {

void appendUtf8(std::string& text, char32_t code) {
  const unsigned trailing = (code >= 0x80 ? 1U : 0U) + (code >= 0x800 ? 1U : 0U) + (code >= 0x10000 ? 1U : 0U);
  constexpr std::array<char32_t, 4> lead{0x00, 0xC0, 0xE0, 0xF0};
  text += static_cast<char>(lead.at(trailing) | code >> (6 * trailing));
  for (unsigned left = trailing; left > 0; --left) {
    text += static_cast<char>(0x80U | (code >> (6 * (left - 1)) & 0x3FU));
  }
}

std::string fromUtf16(std::string_view bytes, bool bigEndian) {
  const auto unitAt = [&](std::size_t i) -> char32_t {
    return static_cast<unsigned char>(bytes[i + (bigEndian ? 0 : 1)]) * 256U +
           static_cast<unsigned char>(bytes[i + (bigEndian ? 1 : 0)]);
  };
  std::string text;
  for (std::size_t i = 0; i + 1 < bytes.size(); i += 2) {
    auto code = unitAt(i);
    if ((code & 0xFC00U) == 0xD800 && i + 3 < bytes.size() && (unitAt(i + 2) & 0xFC00U) == 0xDC00) {
      i += 2;
      code = 0x10000 + ((code & 0x3FFU) << 10U | (unitAt(i) & 0x3FFU));
    }
    appendUtf8(text, code);
  }
  return text;
}

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

} // namespace

std::string toUtf8(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    return fromUtf16(bytes.substr(2), bytes.front() == '\xFE');
  }
  return std::string(bytes.substr(bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0));
}

Result<std::string> readFile(const std::string& path, std::size_t limit) {
  const std::unique_ptr<std::FILE, CloseFile> file(std::fopen(path.c_str(), "rbe"));
  std::string bytes;
  std::array<char, 4096> buffer{};
  while (file && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0) {
    const auto size = std::fread(buffer.data(), 1, buffer.size(), file.get());
    if (bytes.size() + size > limit) {
      return fail("the file {} is over the limit of {} KiB", path, limit >> 10U);
    }
    bytes.append(buffer.data(), size);
  }
  if (!file || std::ferror(file.get()) != 0) {
    return fail("cannot read {}: {}", path, std::strerror(errno));
  }
  return bytes;
}

} // namespace certkeeper
