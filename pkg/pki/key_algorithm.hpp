#pragma once

#include "base/result.hpp"

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace certkeeper::pki {

/// The value of an RSA algorithm is its size, so `rsaAlgorithm` can give sizes that have no name here.
enum class KeyAlgorithm : std::uint16_t {
  EcdsaP256,
  EcdsaP384,
  EcdsaP521,
  Ed25519,
  Rsa2048 = 2048,
  Rsa3072 = 3072,
  Rsa4096 = 4096,
  Rsa8192 = 8192,
};

/// Those that `parseKeyAlgorithm` knows.
inline constexpr std::array keyAlgorithms{KeyAlgorithm::EcdsaP256, KeyAlgorithm::EcdsaP384, KeyAlgorithm::Rsa2048,
                                          KeyAlgorithm::Rsa3072,   KeyAlgorithm::Rsa4096,   KeyAlgorithm::Ed25519};

/// Nothing unless the size is from 2048 to 8192.
[[nodiscard]] std::optional<KeyAlgorithm> rsaAlgorithm(std::int64_t bits);
[[nodiscard]] constexpr bool isRsa(KeyAlgorithm algorithm) { return algorithm >= KeyAlgorithm::Rsa2048; }

/// Such as `ecdsa-p256`.
[[nodiscard]] std::string name(KeyAlgorithm algorithm);

/// Ignores case. The error lists the valid names.
[[nodiscard]] Result<KeyAlgorithm> parseKeyAlgorithm(std::string_view text);

} // namespace certkeeper::pki
