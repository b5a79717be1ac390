#include "pki/bundle.hpp"

#include "pki/facts.hpp"
#include "pki/pem.hpp"

#include <algorithm>

namespace certkeeper::pki {
namespace {

Bundle readCertificates(const PemFile& file) {
  Bundle bundle{.needsRewrite = file.hasOtherText};
  for (const auto& block : file.blocks) {
    const auto certificate = Certificate::fromDer(block.der);
    const bool canonical =
        certificate && block.wellFormed && block.label == "CERTIFICATE" && block.der == certificate->der();
    bundle.needsRewrite = bundle.needsRewrite || !canonical;
    if (certificate) {
      bundle.certificates.push_back(*certificate);
    }
    // No rewrite mends a defect, and older versions of Go forgive some.
    if (canonical && certificate->facts().defect.empty()) {
      bundle.readByGo.push_back(*certificate);
    }
  }
  return bundle;
}

} // namespace

Result<Bundle> parseBundle(std::string_view text) {
  const auto file = readPem(text);
  if (!file) {
    return file.error();
  }
  return readCertificates(*file);
}

Result<Certificates> parseCertificates(std::string_view text) {
  const auto file = readPem(text);
  if (!file) {
    return file.error();
  }
  auto certificates = readCertificates(*file).certificates;
  if (certificates.empty()) {
    return explainAbsence(*file, "certificate");
  }
  return certificates;
}

bool containsPem(std::string_view text) {
  const auto file = readPem(text);
  return !file || !file->blocks.empty();
}

std::string encodeBundle(const Certificates& certificates) {
  std::string text;
  for (const auto& certificate : certificates) {
    text += certificate.pem();
  }
  return text;
}

Certificates orderChain(const Certificates& certificates, const Certificate& first) {
  auto candidates = certificates;
  std::ranges::sort(candidates, std::greater(),
                    [](const Certificate& each) { return std::pair(each.notAfter(), each.fingerprint()); });
  Certificates chain{first};
  const auto isNextIssuer = [&chain](const Certificate& candidate) {
    return std::ranges::find(chain, candidate) == chain.end() && chain.back().issuedBy(candidate);
  };
  while (chain.size() < maxChainLength && !chain.back().isSelfSigned()) {
    const auto issuer = std::ranges::find_if(candidates, isNextIssuer);
    if (issuer == candidates.end()) {
      break;
    }
    chain.push_back(*issuer);
  }
  return chain;
}

} // namespace certkeeper::pki
