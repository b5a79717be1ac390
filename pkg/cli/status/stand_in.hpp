#pragma once

#include "cli/status/lookup.hpp"

/// Reads a cert-manager Certificate as the operator does when it stands in for cert-manager.
namespace certkeeper::status {

/// Returns the Certificate that a Secret was last written for, unless certkeeper keeps the Secret in another way. Its
/// metadata is enough.
[[nodiscard]] std::string certificateNameOn(const Json& secret);

/// Names a Lease that a cert-manager holds. The name is empty if none is held. It fails if that cannot be told.
Task<Result<std::string>> findCertManagerLease(Reader& reader, StandInQuery query);

/// Reads what `describeCertificate` needs for these Certificates, in a number of requests that does not grow with
/// theirs.
Task<> prefetchIssuers(Reader& reader, StandInQuery query, const std::vector<Json>& certificates);

/// `secret` is null if the Certificate's Secret does not exist, or cannot be read.
Task<Result<CertificateConfig>> describeCertificate(Reader& reader, StandInQuery query, const Json& certificate,
                                                    const Json& secret);

} // namespace certkeeper::status
