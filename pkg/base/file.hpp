#pragma once

#include "base/result.hpp"

#include <string>

namespace certkeeper {

/// Reads a whole file or pipe of at most `limit` bytes. Errors name the file.
[[nodiscard]] Result<std::string> readFile(const std::string& path, std::size_t limit = std::size_t{8} << 20U);

} // namespace certkeeper
