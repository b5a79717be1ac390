#include "base/text.hpp"
#include "pki/bundle.hpp"
#include "pki/facts.hpp"
#include "pki/go_rules.hpp"
#include "pki/key_material.hpp"
#include "pki/pem.hpp"
#include "pki/verify.hpp"

#include <algorithm>

namespace certkeeper::pki {
namespace {

constexpr std::string_view plainPem = "Go reads only plain PEM with the usual labels: not DER, not indented, with no "
                                      "byte order mark, and with each BEGIN and END on a line of its own";

std::optional<std::string> decodePaddedBase64(const std::string& digits) {
  const auto isDigit = [](unsigned char c) { return std::isalnum(c) != 0 || c == '+' || c == '/' || c == '='; };
  auto bytes = std::ranges::all_of(digits, isDigit) ? decodeBase64(digits) : std::nullopt;
  return bytes && digits.size() == (bytes->size() + 2) / 3 * 4 ? bytes : std::nullopt;
}

/// The key that tls.X509KeyPair loads. An error continues "has a tls.key that".
Result<PrivateKey> loadKeyLikeGo(std::string_view text) {
  auto tolerated = PrivateKey::parse(text);
  if (!tolerated) {
    return tolerated;
  }
  for (const auto& block : decodePemLikeGo(text)) {
    if (block.label == "PRIVATE KEY" || block.label.ends_with(" PRIVATE KEY")) {
      const auto first = encodePem(block.label, block.der);
      auto key = first == text ? tolerated : PrivateKey::parse(first);
      if (key && !key->material().goDefect.empty()) {
        return fail("holds {}", key->material().goDefect);
      }
      return key ? key : fail("starts with a key that Go cannot read; remove that one");
    }
  }
  return fail("is not in a form that Go loads. {}. Rewrite it with `openssl pkey -in FILE`", plainPem);
}

/// The certificates that a Go server sends. An error continues "has a tls.crt that".
Result<Certificates> loadChainLikeGo(std::string_view text) {
  Certificates chain;
  for (const auto& block : decodePemLikeGo(text)) {
    if (block.label == "CERTIFICATE") {
      const auto certificate = Certificate::fromDer(block.der);
      if (!certificate || certificate->der() != block.der) {
        return fail("holds a damaged certificate, number {}, for which Go refuses the whole chain; copy it again in "
                    "full, or remove it",
                    chain.size() + 1);
      }
      chain.push_back(*certificate);
    }
  }
  return chain;
}

} // namespace

std::vector<GoPemBlock> decodePemLikeGo(std::string_view text) {
  constexpr std::string_view begin = "-----BEGIN ";
  constexpr std::string_view close = "-----";
  std::vector<GoPemBlock> blocks;
  std::optional<GoPemBlock> open;
  std::string digits;
  bool inHeaders = false;
  while (!text.empty()) {
    auto line = text.substr(0, text.find('\n'));
    const bool hasCrLf = line.size() < text.size() && line.ends_with('\r');
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    line.remove_suffix(hasCrLf ? 1 : 0);
    line = line.substr(0, line.find_last_not_of(" \t") + 1);
    if (const auto start = line.rfind(begin); start != std::string_view::npos) {
      open.reset();
      if (start == 0 && line.ends_with(close)) {
        open = {.label = std::string(line.substr(begin.size(), line.size() - begin.size() - close.size()))};
      }
      digits.clear();
      inHeaders = true;
    } else if (open && line.starts_with("-----END ")) {
      if (auto der = decodePaddedBase64(digits); der && line == fmt::format("-----END {}-----", open->label)) {
        blocks.push_back({std::move(open->label), std::move(*der), open->hasHeaders});
      }
      open.reset();
    } else if (open && inHeaders && line.find(':') != std::string_view::npos) {
      open->hasHeaders = true;
    } else if (open) {
      inHeaders = false;
      std::ranges::copy_if(line, std::back_inserter(digits), [](char c) { return c != ' ' && c != '\t' && c != '\r'; });
    }
  }
  return blocks;
}

std::string whyGoRefusesToReceive(const Certificate& certificate) {
  const auto& facts = certificate.facts();
  if (!facts.defect.empty()) {
    return fmt::format("has {}, which Go refuses", facts.defect);
  }
  if (facts.publicKey.rsaBits() > maxPresentedRsaBits) {
    return fmt::format("has an RSA key of {} bits, and Go refuses more than {} in a certificate that a server sends",
                       facts.publicKey.rsaBits(), maxPresentedRsaBits);
  }
  return {};
}

std::string whyGoRefusesToReceive(const Certificates& presented) {
  // TLS 1.3 adds four bytes to the list, and five to each certificate.
  std::size_t bytes = 4;
  for (const auto& certificate : presented) {
    if (const auto cause = whyGoRefusesToReceive(certificate); !cause.empty()) {
      return fmt::format("certificate {} {}", certificate.facts().title(), cause);
    }
    bytes += certificate.der().size() + 5;
  }
  if (bytes > maxPresentedBytes) {
    return fmt::format("the chain has {} bytes, and Go refuses more than {}", bytes, maxPresentedBytes);
  }
  const auto& leaf = presented.front().facts();
  const auto cause = leaf.publicKey.whyCannotServe();
  return cause.empty() ? "" : fmt::format("certificate {} has {}", leaf.title(), cause);
}

std::string whyGoCannotServe(std::string_view certificateText, std::string_view keyText,
                             std::string_view certificateName, std::string_view keyName) {
  const auto all = parseCertificates(certificateText);
  const auto sent = all ? loadChainLikeGo(certificateText) : all;
  if (!sent) {
    return fmt::format("has a {} that {}", certificateName, sent.error().message);
  }
  const auto key = loadKeyLikeGo(keyText);
  if (!key) {
    return fmt::format("has a {} that {}", keyName, key.error().message);
  }
  const auto leaf = std::ranges::max(
      *all, {}, [&key](const Certificate& each) { return std::pair(key->matches(each), each.notAfter()); });
  if (!key->matches(leaf)) {
    return fmt::format("has a {} that is not the key of any certificate in its {}; store the two as a pair", keyName,
                       certificateName);
  }
  for (const auto& needed : orderChain(*all, leaf)) {
    if (std::ranges::find(*sent, needed) == sent->end() && (needed == leaf || !needed.isSelfSigned())) {
      return fmt::format("has a {} in which Go skips certificate {}. {}. Rewrite each certificate with `openssl x509 "
                         "-in FILE`",
                         certificateName, needed.facts().title(), plainPem);
    }
  }
  if (!key->matches(sent->front()) || sent->front().notAfter() < leaf.notAfter()) {
    return fmt::format("has its {} in the wrong order: Go takes the first certificate, {}, for the server's. Put the "
                       "newest certificate of {} first, and then its intermediates",
                       certificateName, sent->front().facts().title(), keyName);
  }
  if (const auto cause = whyGoRefusesToReceive(*sent); !cause.empty()) {
    return fmt::format("has a {} that no Go client accepts: {}. Remove that certificate if the chain does not need "
                       "it, or have it issued again",
                       certificateName, cause);
  }
  return {};
}

} // namespace certkeeper::pki
