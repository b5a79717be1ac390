#pragma once

#include "pki/openssl.hpp"

#include <fmt/core.h>
#include <openssl/pkcs12.h>

/// The text in keystores of either kind, for this package alone.
namespace certkeeper::pki {

[[nodiscard]] inline std::string trustedAlias(std::size_t index) {
  return index == 0 ? "ca" : fmt::format("ca-{}", index);
}

/// Big-endian, with no terminator. Text that is not UTF-8 is taken for Latin-1.
[[nodiscard]] inline std::string toUtf16(std::string_view text) {
  int length = 0;
  const openssl::Buffer units(OPENSSL_utf82uni(text.data(), static_cast<int>(text.size()), nullptr, &length));
  return std::string(openssl::view(units.get(), length - 2));
}

} // namespace certkeeper::pki
