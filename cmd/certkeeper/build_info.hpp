#pragma once

#include <string_view>

namespace certkeeper::cmd {

[[nodiscard]] std::string_view version();
[[nodiscard]] std::string_view commit();

} // namespace certkeeper::cmd
