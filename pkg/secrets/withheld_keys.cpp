#include "secrets/withheld_keys.hpp"

#include "pki/go_rules.hpp"
#include "pki/verify.hpp"
#include "secrets/derived.hpp"
#include "secrets/derived_record.hpp"

#include <algorithm>

namespace certkeeper::secrets {
namespace {

/// The data key stays with this value, so that the Secret does not look as if it had no key.
constexpr auto withheldValue = "withheld";
/// This work is done for every watch event, so a Secret with more data keys, or a longer chain, is left as it is.
constexpr std::size_t maxDataKeys = 8;
constexpr std::size_t maxCheckedCertificates = 4;
constexpr std::string_view pemBegin = "-----BEGIN ";

std::size_t pemBlocksIn(std::string_view text) {
  std::size_t blocks = 0;
  for (auto at = text.find(pemBegin); at != std::string_view::npos; at = text.find(pemBegin, at + 1)) {
    ++blocks;
  }
  return blocks;
}

/// Empty unless the text is one private key.
std::string_view keyLabelOf(std::string_view text) {
  for (const std::string_view label : {"PRIVATE KEY", "EC PRIVATE KEY", "RSA PRIVATE KEY"}) {
    if (text.starts_with(pemBegin) && text.substr(pemBegin.size()).starts_with(label) && pemBlocksIn(text) == 1) {
      return label;
    }
  }
  return {};
}

/// Returns the data key of the certificate that Go would serve with this key, or nothing.
std::string certificateFor(const SecretData& secret, const std::string& keyName) {
  const auto& keyText = secret.data.at(keyName);
  // We write `tls.key` beside `tls.crt`, and `previous.key` beside `previous.crt`.
  auto usual = keyName.substr(0, keyName.rfind('.')) + ".crt";
  const auto isVouchedFor = [&](std::string_view text) {
    return secret.state && secret.state->pair == pairDigest(text, keyText);
  };
  const auto chain = valueAt(secret.data, usual);
  if (isVouchedFor(chain) ||
      (pemBlocksIn(chain) <= maxCheckedCertificates && pki::whyGoCannotServe(chain, keyText, usual, keyName).empty())) {
    return usual;
  }
  const auto other = std::ranges::find_if(secret.data, isVouchedFor, &StringMap::value_type::second);
  return other == secret.data.end() ? "" : other->first;
}

/// The DER of the certificate that a Go server would present from this file, or nothing.
std::string leafIn(std::string_view text) {
  const auto blocks = pki::decodePemLikeGo(text);
  const auto leaf = std::ranges::find(blocks, "CERTIFICATE", &pki::GoPemBlock::label);
  return leaf == blocks.end() ? "" : leaf->der;
}

/// Whether another file starts with the same certificate, as a `fullchain.pem` does. A spec may name that one.
bool hasOtherChain(const SecretData& secret, std::string_view chain) {
  return std::ranges::any_of(secret.data, [&](const auto& entry) {
    const auto& [name, text] = entry;
    return name != bundleKey && text != chain && text.find("CERTIFICATE") != std::string::npos &&
           leafIn(text) == leafIn(chain);
  });
}

} // namespace

std::string pairDigest(std::string_view certificateText, std::string_view keyText) {
  return digestOf({certificateText, keyText});
}

void withholdKeys(SecretData& secret) {
  const auto holds = [&secret](const char* name) { return secret.data.contains(name); };
  if (secret.data.size() > maxDataKeys || std::ranges::any_of(derivedKeys, holds)) {
    return;
  }
  for (auto& [name, text] : secret.data) {
    // A CA's key in a TLS Secret is copied to a new CA Secret without a live read.
    const auto label = name == strayCaKeyKey ? "" : keyLabelOf(text);
    auto certificate = label.empty() ? "" : certificateFor(secret, name);
    if (!certificate.empty() && !hasOtherChain(secret, valueAt(secret.data, certificate))) {
      secret.withheldKeys[name] = {std::move(certificate), std::string(label)};
      text = withheldValue;
    }
  }
}

Result<pki::PrivateKey> keyIn(const SecretData& secret, std::string_view name, ParseCache& cache) {
  const auto withheld = secret.withheldKeys.find(name);
  if (withheld == secret.withheldKeys.end()) {
    return cache.key(valueAt(secret.data, name));
  }
  // Anyone who can write the Secret can also write a digest, so the certificate may be missing after all.
  const auto& chain = cache.bundle(valueAt(secret.data, withheld->second.certificate));
  if (!chain || chain->readByGo.empty()) {
    return fail("belongs to no certificate in the Secret");
  }
  return pki::PrivateKey::withheld(chain->readByGo.front());
}

} // namespace certkeeper::secrets
