#pragma once

#include "base/result.hpp"

#include <array>
#include <string_view>

namespace certkeeper::pki {

enum class KeyAlgorithm { EcdsaP256, EcdsaP384, Rsa2048, Rsa3072, Rsa4096, Ed25519 };

inline constexpr std::array keyAlgorithms{KeyAlgorithm::EcdsaP256, KeyAlgorithm::EcdsaP384, KeyAlgorithm::Rsa2048,
                                          KeyAlgorithm::Rsa3072,   KeyAlgorithm::Rsa4096,   KeyAlgorithm::Ed25519};

/// Such as `ecdsa-p256`.
[[nodiscard]] std::string_view name(KeyAlgorithm algorithm);

/// Ignores case. The error lists the valid names.
[[nodiscard]] Result<KeyAlgorithm> parseKeyAlgorithm(std::string_view text);

} // namespace certkeeper::pki
