#include "pki/bundle.hpp"

#include "pki/facts.hpp"
#include "pki/go_rules.hpp"
#include "pki/pem.hpp"

#include <algorithm>
#include <map>

namespace certkeeper::pki {
namespace {

Certificates readCertificates(const PemFile& file) {
  Certificates certificates;
  for (const auto& block : file.blocks) {
    if (const auto certificate = Certificate::fromDer(block.der)) {
      certificates.push_back(*certificate);
    }
  }
  return certificates;
}

/// Each signature check is taken from `budget`.
std::optional<Certificate> firstIssuer(const Certificate& certificate, const Certificates& candidates, int& budget) {
  for (const auto& candidate : likelyIssuers(certificate, candidates)) {
    if (--budget >= 0 && certificate.issuedBy(candidate)) {
      return candidate;
    }
  }
  return std::nullopt;
}

} // namespace

Result<Bundle> parseBundle(std::string_view text) {
  const auto file = readPem(text);
  if (!file) {
    return file.error();
  }
  Bundle bundle{.certificates = readCertificates(*file)};
  // Most bundles are as we wrote them, and Go reads those as we do.
  if (encodeBundle(bundle.certificates) == text) {
    std::ranges::copy_if(bundle.certificates, std::back_inserter(bundle.readByGo), &Certificate::goCanParse);
    return bundle;
  }
  std::map<std::string_view, Certificate> byDer;
  for (const auto& certificate : bundle.certificates) {
    byDer.emplace(certificate.der(), certificate);
  }
  std::size_t plainBlocks = 0;
  for (const auto& block : decodePemLikeGo(text)) {
    const auto found = byDer.find(block.der);
    if (found != byDer.end() && block.label == "CERTIFICATE" && !block.hasHeaders) {
      ++plainBlocks;
      if (found->second.facts().defect.empty()) {
        bundle.readByGo.push_back(found->second);
      }
    }
  }
  // A certificate that Go cannot parse needs no rewrite: none would repair it, and an older Go may accept it.
  bundle.needsRewrite = file->hasOtherText || plainBlocks != file->blocks.size();
  return bundle;
}

Result<Certificates> parseCertificates(std::string_view text) {
  const auto file = readPem(text);
  if (!file) {
    return file.error();
  }
  auto certificates = readCertificates(*file);
  if (certificates.empty()) {
    return explainMissing(*file, "certificate");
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

std::optional<std::string> compactBundle(std::string_view text) {
  const auto file = text.starts_with("-----BEGIN CERTIFICATE-----\n") ? readPem(text) : PemFile();
  if (!file) {
    return std::nullopt;
  }
  std::string der;
  for (const auto& block : file->blocks) {
    der += block.der;
  }
  return expandBundle(der) == text ? std::optional(std::move(der)) : std::nullopt;
}

std::string expandBundle(std::string_view der) {
  std::string text;
  for (auto length = openssl::sequenceLength(der); length > 0; length = openssl::sequenceLength(der)) {
    text += encodePem("CERTIFICATE", der.substr(0, length));
    der.remove_prefix(length);
  }
  return text;
}

Certificates likelyIssuers(const Certificate& certificate, const Certificates& candidates) {
  const auto& facts = certificate.facts();
  Certificates issuers;
  std::ranges::copy_if(candidates, std::back_inserter(issuers),
                       [&facts](const Certificate& each) { return each.facts().subjectDer == facts.issuerDer; });
  // After a matching identifier comes a missing one, and last one that differs.
  std::ranges::stable_sort(issuers, {}, [&wanted = facts.authorityKeyIdentifier](const Certificate& each) {
    const auto& identifier = each.facts().subjectKeyIdentifier;
    return std::pair(identifier != wanted, !identifier.empty() && !wanted.empty());
  });
  return issuers;
}

Certificates anchorsOf(const Certificates& chain, const Certificates& roots) {
  Certificates anchors;
  std::ranges::copy_if(roots, std::back_inserter(anchors),
                       [&chain](const Certificate& root) { return std::ranges::find(chain, root) != chain.end(); });
  int budget = maxSignatureChecks;
  for (const auto& certificate : chain) {
    for (const auto& root : budget > 0 ? likelyIssuers(certificate, roots) : Certificates()) {
      if (std::ranges::find(anchors, root) == anchors.end() && --budget >= 0 && certificate.issuedBy(root)) {
        anchors.push_back(root);
      }
    }
  }
  return anchors;
}

Certificates orderChain(const Certificates& certificates, const Certificate& first) {
  auto candidates = certificates;
  std::ranges::sort(candidates, std::greater(),
                    [](const Certificate& each) { return std::pair(each.notAfter(), each.fingerprint()); });
  const auto duplicates = std::ranges::unique(candidates);
  candidates.erase(duplicates.begin(), duplicates.end());
  Certificates chain{first};
  for (int budget = maxSignatureChecks; chain.size() < maxChainLength;) {
    std::erase(candidates, chain.back());
    // Finding out whether it is self-signed costs a signature check, so that is asked last.
    const bool ends = candidates.empty() || chain.back().isSelfSigned();
    const auto issuer = ends ? std::nullopt : firstIssuer(chain.back(), candidates, budget);
    if (!issuer) {
      break;
    }
    chain.push_back(*issuer);
  }
  return chain;
}

} // namespace certkeeper::pki
