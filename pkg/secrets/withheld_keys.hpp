#pragma once

#include "secrets/parse_cache.hpp"
#include "secrets/stored.hpp"

/// The operator caches Secrets without their private keys. A plan needs to know only whose key each is, and a write
/// comes after a live read, which has the keys.
namespace certkeeper::secrets {

[[nodiscard]] std::string pairDigest(std::string_view certificateText, std::string_view keyText);

/// Replaces by a `WithheldKey` each file of one PEM key that we wrote, or that Go can load with the `.crt` file of the
/// same name. A Secret with keystores or other formats keeps its keys, since those files are checked against them.
void withholdKeys(SecretData& secret);

/// Reads the private key under this data key. For one that is withheld, it returns `PrivateKey::withheld`.
[[nodiscard]] Result<pki::PrivateKey> keyIn(const SecretData& secret, std::string_view name, ParseCache& cache);

} // namespace certkeeper::secrets
