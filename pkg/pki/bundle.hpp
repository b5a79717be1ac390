#pragma once

#include "base/result.hpp"
#include "pki/certificate.hpp"

#include <cstddef>
#include <string>
#include <string_view>

/// Files of certificates, as people save and paste them: PEM with any line ends, indentation, byte order mark or text
/// around it, DER, and either of them in base64. An error is worded to follow the file's name, as in "is empty", and
/// never quotes the file.
namespace certkeeper::pki {

/// A public bundle has about 150 certificates in 220 KiB.
inline constexpr std::size_t maxFileBytes = std::size_t{2} << 20U;
inline constexpr std::size_t maxCertificates = 1000;
inline constexpr std::size_t maxChainLength = 16;

struct Bundle {
  /// Every certificate that can be read, in order and with duplicates.
  Certificates certificates;
  /// The ones that Go's AppendCertsFromPEM reads from the unchanged text.
  Certificates readByGo;
  /// The text holds junk, or a certificate in a form that Go skips. `encodeBundle(certificates)` repairs that.
  bool needsRewrite = false;
};

/// Fails only if a limit above is exceeded. Blank text is an empty bundle that needs no rewrite.
[[nodiscard]] Result<Bundle> parseBundle(std::string_view text);

/// Returns at least one certificate, or says what the file holds instead. Keys and damaged blocks are skipped.
[[nodiscard]] Result<Certificates> parseCertificates(std::string_view text);

/// Whether the text holds a PEM block of any kind, even a damaged one, or DER.
[[nodiscard]] bool containsPem(std::string_view text);

[[nodiscard]] std::string encodeBundle(const Certificates& certificates);

/// The DER of the certificates, one after the other, if the text is exactly what `encodeBundle` writes for them. That
/// is a third shorter, and `expandBundle` gives the text back. Neither parses a certificate.
[[nodiscard]] std::optional<std::string> compactBundle(std::string_view text);
[[nodiscard]] std::string expandBundle(std::string_view der);

/// Those of `roots` that are in `chain`, or that signed one of its certificates. Like Go, it tries likely issuers first
/// and checks at most 100 signatures, so use it in place of a loop over `issuedBy`.
[[nodiscard]] Certificates anchorsOf(const Certificates& chain, const Certificates& roots);

/// `first`, its issuer, and so on, as far as `certificates` go. Of two that could be the issuer, the one that lasts
/// longer is taken. The chain ends early if 100 signature checks do not complete it.
[[nodiscard]] Certificates orderChain(const Certificates& certificates, const Certificate& first);

} // namespace certkeeper::pki
