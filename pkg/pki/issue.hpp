#pragma once

#include "base/result.hpp"
#include "base/time.hpp"
#include "pki/certificate.hpp"
#include "pki/private_key.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace certkeeper::pki {

/// A certificate for `key`. It ends at `notAfter`, or with its signer if that is sooner. Times are floored to seconds.
[[nodiscard]] Result<Certificate> issue(const Profile& profile, const PrivateKey& key, const Certificate& signer,
                                        const PrivateKey& signerKey, WallTime now, WallTime notAfter);

[[nodiscard]] Result<Certificate> issueSelfSigned(const Profile& profile, const PrivateKey& key, WallTime now,
                                                  WallTime notAfter);

/// Issues a root with a unique subject. `owner` is the `namespace/name` of its Secret.
[[nodiscard]] Result<Certificate> issueCa(const PrivateKey& key, std::string_view owner, WallTime now,
                                          WallTime notAfter, const NameConstraints& constraints = {});

/// Issues the `serverProfile` of these names.
[[nodiscard]] Result<Certificate> issueLeaf(const PrivateKey& key, const Certificate& signer,
                                            const PrivateKey& signerKey, const std::vector<std::string>& dnsNames,
                                            const std::vector<std::string>& ipAddresses, WallTime now,
                                            WallTime notAfter);

} // namespace certkeeper::pki
