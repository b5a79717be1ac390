#include "pki/key_algorithm.hpp"

#include "base/text.hpp"

namespace certkeeper::pki {

std::optional<KeyAlgorithm> rsaAlgorithm(std::int64_t bits) {
  const bool inRange =
      bits >= static_cast<int>(KeyAlgorithm::Rsa2048) && bits <= static_cast<int>(KeyAlgorithm::Rsa8192);
  return inRange ? std::optional(static_cast<KeyAlgorithm>(bits)) : std::nullopt;
}

std::string name(KeyAlgorithm algorithm) {
  switch (algorithm) {
  case KeyAlgorithm::EcdsaP256: return "ecdsa-p256";
  case KeyAlgorithm::EcdsaP384: return "ecdsa-p384";
  case KeyAlgorithm::EcdsaP521: return "ecdsa-p521";
  case KeyAlgorithm::Ed25519: return "ed25519";
  default: return fmt::format("rsa-{}", static_cast<int>(algorithm));
  }
}

Result<KeyAlgorithm> parseKeyAlgorithm(std::string_view text) {
  const auto wanted = lowerCase(trim(text));
  std::vector<std::string> known;
  for (const auto algorithm : keyAlgorithms) {
    if (name(algorithm) == wanted) {
      return algorithm;
    }
    known.push_back(name(algorithm));
  }
  return fail("{} is not a known key algorithm; use one of {}", quote(text), join(known));
}

} // namespace certkeeper::pki
