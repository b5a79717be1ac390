#pragma once

#include "pki/private_key.hpp"

namespace certkeeper::issuer {

/// A private key with its certificate, followed by that certificate's issuers up to the root.
struct Pair {
  pki::Certificates chain;
  pki::PrivateKey key;
};

struct Request {
  /// Without one, the certificate is self-signed.
  std::optional<Pair> signer;
  /// If set, this asks for a root of certkeeper's own, whose subject names this Secret as `namespace/name`. Of the
  /// profile, such a root takes only the name constraints.
  std::string caSecret;
  pki::Profile profile;
  WallTime now{};
  WallTime notAfter{};
  /// The stored key, if it is to be certified again in place of a new one.
  std::optional<pki::PrivateKey> keptKey;

  /// Whether a certificate that was signed for `earlier` will do for this request too.
  [[nodiscard]] bool isMetBy(const Request& earlier) const;
};

/// Signs in this process, with the key in the request. Returns the chain from the new certificate to its root.
[[nodiscard]] Result<pki::Certificates> signLocally(const Request& request, const pki::PrivateKey& key);

} // namespace certkeeper::issuer
