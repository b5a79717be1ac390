#pragma once

#include "pki/certificate.hpp"

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

/// The rules by which Go accepts or refuses a certificate, and where each is implemented. The API server and most
/// webhook servers are Go programs, so these rules decide. They are those of Go 1.25.
/// docs/go-rules.md spells the rules out, and test/e2e/test_go_rules.py compares them with the API server and kubectl.
///
/// | In Go                               | Decides                                    | Here                     |
/// |-------------------------------------|--------------------------------------------|--------------------------|
/// | pem.Decode                          | which blocks of a file count               | `decodePemLikeGo`        |
/// | x509.ParseCertificate               | DER, names, times, keys and extensions     | `parseLikeGo`            |
/// | x509.CertPool.AppendCertsFromPEM    | which CAs of a bundle are trusted          | `Bundle::readByGo`       |
/// | tls.X509KeyPair                     | whether a server loads its files           | `whyGoCannotServe`       |
/// | tls.Conn.verifyServerCertificate    | what a server may send, needed or not      | `whyGoRefusesToReceive`  |
/// | x509.CertPool.findPotentialParents  | the order in which issuers are tried       | `likelyIssuers`          |
/// | x509.Certificate.CheckSignatureFrom | who may sign, with which key and algorithm | `verifyServer`           |
/// | x509.Certificate.Verify             | dates, usages, path lengths, host names    | `verifyServer`           |
/// | x509.checkChainConstraints          | name constraints                           | `NameConstraints`        |
/// | x509.policiesValid                  | certificate policies                       | `policiesAreValid`       |
namespace certkeeper::pki {

/// The search for a chain ends after this many signature checks.
inline constexpr int maxSignatureChecks = 100;
/// The limit on a chain's names multiplied by one CA's name constraints.
inline constexpr std::size_t maxConstraintComparisons = 250'000;
/// The limit on the TLS message that carries a server's certificates.
inline constexpr std::size_t maxPresentedBytes = std::size_t{256} * 1024;
inline constexpr int minRsaBits = 1024;
/// This limit is on the certificates that a server sends. Go has none for a root in a bundle.
inline constexpr int maxPresentedRsaBits = 8192;
inline constexpr int maxRsaExponentBits = 31;

struct GoPemBlock {
  std::string label;
  std::string der;
  bool hasHeaders = false;
};

[[nodiscard]] std::vector<GoPemBlock> decodePemLikeGo(std::string_view text);

/// Reads the version and the extensions of `facts.der` into `facts`, and sets `facts.defect` if Go cannot parse it.
void parseLikeGo(Certificate::Facts& facts);

/// Such as "a negative serial number". Empty if Go can parse the certificate.
[[nodiscard]] const std::string& whyGoCannotParse(const Certificate& certificate);

/// Why a Go client ends the handshake when a server sends this certificate, as in "has two keyUsage extensions, which
/// Go refuses". Empty if it does not.
[[nodiscard]] std::string whyGoRefusesToReceive(const Certificate& certificate);

/// The same for all that a server sends, leaf first. The result names the certificate.
[[nodiscard]] std::string whyGoRefusesToReceive(const Certificates& presented);

/// The candidates whose subject is the certificate's issuer. Those with a matching key identifier come first.
[[nodiscard]] Certificates likelyIssuers(const Certificate& certificate, const Certificates& candidates);

/// RFC 5280's policy validation. `chain` starts with the leaf and leaves out the anchor.
[[nodiscard]] bool policiesAreValid(std::span<const Certificate::Facts* const> chain);

} // namespace certkeeper::pki
