#pragma once

#include "base/result.hpp"
#include "base/time.hpp"
#include "pki/certificate.hpp"

#include <string>
#include <string_view>
#include <vector>

/// Judges certificates as Go's crypto/x509 does, since that is what the API server calls webhooks with.
namespace certkeeper::pki {

struct Fault {
  enum class Kind { UnknownAuthority, NameMismatch, Expired, NotYetValid, Other };

  Kind kind = Kind::Other;
  /// Names the certificate at fault. Safe to print.
  std::string message;
};

struct Verified {
  /// From the leaf to a certificate of the bundle. Of several chains, the one that lasts longest.
  Certificates chain;
  /// The earliest `notAfter` in the chain.
  WallTime expiry;
};

/// `presented` is the leaf, then any intermediates. Every certificate in `roots` is an anchor.
[[nodiscard]] Result<Verified, Fault> verifyServer(const Certificates& presented, const Certificates& roots,
                                                   std::string_view host, WallTime now);

/// Why Go would refuse a leaf with these names from the first certificate of `chain`, if the last were trusted.
/// `chain` is as `orderChain` gives it.
[[nodiscard]] Result<void, Fault> checkSigner(const Certificates& chain, const std::vector<std::string>& dnsNames,
                                              const std::vector<std::string>& ipAddresses, WallTime now);

} // namespace certkeeper::pki
