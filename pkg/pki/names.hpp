#pragma once

#include "base/result.hpp"

#include <string>
#include <string_view>

namespace certkeeper::pki {

/// The name as a certificate holds it: lower case, with no trailing dot. `*` may be the whole first label.
[[nodiscard]] Result<std::string> normalizeDnsName(std::string_view name);

/// The shortest form of the address, without brackets. An IPv4 address mapped into IPv6 becomes IPv4.
[[nodiscard]] Result<std::string> normalizeIp(std::string_view address);

/// The 4 or 16 bytes of an address; empty if it is none.
[[nodiscard]] std::string ipToBytes(std::string_view address);
/// Formats 4 or 16 bytes as an address. Any other number of bytes gives an empty string.
[[nodiscard]] std::string ipFromBytes(std::string_view bytes);

} // namespace certkeeper::pki
