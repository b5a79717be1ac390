#include "pki/key_algorithm.hpp"

#include "base/text.hpp"

namespace certkeeper::pki {

std::string_view name(KeyAlgorithm algorithm) {
  switch (algorithm) {
  case KeyAlgorithm::EcdsaP256: return "ecdsa-p256";
  case KeyAlgorithm::EcdsaP384: return "ecdsa-p384";
  case KeyAlgorithm::Rsa2048: return "rsa-2048";
  case KeyAlgorithm::Rsa3072: return "rsa-3072";
  case KeyAlgorithm::Rsa4096: return "rsa-4096";
  case KeyAlgorithm::Ed25519: return "ed25519";
  }
  return {};
}

Result<KeyAlgorithm> parseKeyAlgorithm(std::string_view text) {
  const auto wanted = lowerCase(trim(text));
  std::vector<std::string> known;
  for (const auto algorithm : keyAlgorithms) {
    if (name(algorithm) == wanted) {
      return algorithm;
    }
    known.emplace_back(name(algorithm));
  }
  return fail("{} is no key algorithm; use one of {}", quote(text), join(known));
}

} // namespace certkeeper::pki
