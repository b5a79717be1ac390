#pragma once

#include <string>
#include <string_view>

namespace certkeeper::pki {

/// The digits are in lower case.
[[nodiscard]] std::string sha256Hex(std::string_view bytes);

} // namespace certkeeper::pki
