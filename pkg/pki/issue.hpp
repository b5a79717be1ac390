#pragma once

#include "base/result.hpp"
#include "base/time.hpp"
#include "pki/certificate.hpp"
#include "pki/private_key.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace certkeeper::pki {

/// Go allows no clock skew, so `notBefore` is set this far in the past.
inline constexpr Duration backdate = 1h;

/// Issues a root with a unique subject. `owner` is the `namespace/name` of its Secret. Times are floored to seconds.
[[nodiscard]] Result<Certificate> issueCa(const PrivateKey& key, std::string_view owner, WallTime now,
                                          WallTime notAfter);

/// A server certificate for normalised names. It ends at `notAfter`, or with its signer if that is sooner.
[[nodiscard]] Result<Certificate> issueLeaf(const PrivateKey& key, const Certificate& signer,
                                            const PrivateKey& signerKey, const std::vector<std::string>& dnsNames,
                                            const std::vector<std::string>& ipAddresses, WallTime now,
                                            WallTime notAfter);

} // namespace certkeeper::pki
