#pragma once

#include "pki/private_key.hpp"

namespace certkeeper::issuer {

/// A private key with its certificate, followed by that certificate's issuers up to the root.
struct Pair {
  pki::Certificates chain;
  pki::PrivateKey key;
};

struct Request {
  /// The CA that signs a leaf. Without one, this is a request for a self-signed root.
  std::optional<Pair> signer;
  /// A root's subject names its Secret, as `namespace/name`.
  std::string caSecret;
  std::vector<std::string> dnsNames;
  std::vector<std::string> ips;
  WallTime now{};
  WallTime notAfter{};

  /// Whether a certificate that was signed for `earlier` will do for this request too.
  [[nodiscard]] bool isMetBy(const Request& earlier) const;
};

/// Signs in this process, with the key in the request. Returns the chain from the new certificate to its root.
[[nodiscard]] Result<pki::Certificates> signLocally(const Request& request, const pki::PrivateKey& key);

} // namespace certkeeper::issuer
