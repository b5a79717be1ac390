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

/// The same for the chain that a client presents, whose names a server does not check.
[[nodiscard]] Result<Verified, Fault> verifyClient(const Certificates& presented, const Certificates& roots,
                                                   WallTime now);

/// Why Go would refuse a certificate of this profile from the first certificate of `chain`, if the last were trusted.
/// `chain` is as `orderChain` gives it.
[[nodiscard]] Result<void, Fault> checkSigner(const Certificates& chain, const Profile& profile, WallTime now);
/// The same for the `serverProfile` of these names.
[[nodiscard]] Result<void, Fault> checkSigner(const Certificates& chain, const std::vector<std::string>& dnsNames,
                                              const std::vector<std::string>& ipAddresses, WallTime now);

/// Why a Go server that loads exactly these bytes would fail to start, or would send a chain that every Go client
/// refuses. Empty if neither holds. The text has the remedy, and continues "secret ns/name". Dates, names and trust are
/// left to `verifyServer`.
[[nodiscard]] std::string whyGoCannotServe(std::string_view certificateText, std::string_view keyText,
                                           std::string_view certificateName = "tls.crt",
                                           std::string_view keyName = "tls.key");

} // namespace certkeeper::pki
