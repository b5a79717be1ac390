#pragma once

#include "base/text.hpp"
#include "pki/digest.hpp"

namespace certkeeper::rotation {

/// `Spec::spread` of the ServingCertificate `namespace/name`. It is the same in every process, so that a restart
/// changes no renewal time.
[[nodiscard]] inline double spreadOf(const std::string& key) {
  return static_cast<double>(parseUnsigned(pki::sha256Hex(key).substr(0, 8), 16).value_or(0)) / 0x1p32;
}

} // namespace certkeeper::rotation
