#include "base/file.hpp"

#include <array>
#include <cstdio>
#include <cstring>
#include <memory>

namespace certkeeper {
namespace {

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

} // namespace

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
