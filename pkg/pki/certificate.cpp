#include "pki/certificate.hpp"

#include "base/text.hpp"
#include "pki/facts.hpp"
#include "pki/go_rules.hpp"
#include "pki/names.hpp"
#include "pki/pem.hpp"

#include <algorithm>

namespace certkeeper::pki {
namespace {

bool bearsSignatureOf(std::string_view der, const PublicKey& signer) {
  const openssl::ErrorScope errors;
  const auto key = signer.load();
  // The signed part, the algorithm and the signature; `Facts::read` has checked their types.
  const auto parts = openssl::parseSequence(der);
  if (!key || sk_ASN1_TYPE_num(parts.get()) != 3) {
    return false;
  }
  const openssl::Handle<X509_ALGOR, X509_ALGOR_free> algorithm(static_cast<X509_ALGOR*>(
      ASN1_TYPE_unpack_sequence(ASN1_ITEM_rptr(X509_ALGOR), sk_ASN1_TYPE_value(parts.get(), 1))));
  const ASN1_TYPE* signature = sk_ASN1_TYPE_value(parts.get(), 2);
  return algorithm && signature->type == V_ASN1_BIT_STRING &&
         ASN1_item_verify(ASN1_ITEM_rptr(ASN1_ANY), algorithm.get(), signature->value.bit_string,
                          sk_ASN1_TYPE_value(parts.get(), 0), key.get()) == 1;
}

/// A wildcard stands for exactly one label.
bool matchesHost(std::string_view pattern, std::string_view host) {
  const auto dot = host.find('.');
  return pattern == host || (pattern.starts_with("*.") && dot != 0 && dot != std::string_view::npos &&
                             pattern.substr(1) == host.substr(dot));
}

} // namespace

std::optional<Certificate> Certificate::fromDer(std::string_view der) {
  auto facts = Facts::read(der);
  return facts ? std::optional(Certificate(std::move(facts))) : std::nullopt;
}

const std::string& Certificate::der() const { return facts_->der; }
std::string Certificate::pem() const { return encodePem("CERTIFICATE", facts_->der); }
const std::string& Certificate::fingerprint() const { return facts_->fingerprint; }
const std::string& Certificate::subject() const { return facts_->subject; }
const std::string& Certificate::issuer() const { return facts_->issuer; }
const std::string& Certificate::commonName() const { return facts_->commonName; }
const std::string& Certificate::issuerOwner() const { return facts_->issuerOwner; }

const std::string& Certificate::owner() const {
  static const std::string nobody;
  return facts_->subjectDer == facts_->issuerDer ? issuerOwner() : nobody;
}

WallTime Certificate::notBefore() const { return facts_->notBefore; }
WallTime Certificate::notAfter() const { return facts_->notAfter; }
bool Certificate::isCa() const { return facts_->isCa; }
bool Certificate::isSelfSigned() const { return issuedBy(*this); }
const std::vector<std::string>& Certificate::dnsNames() const { return facts_->names.dnsNames; }
const std::vector<std::string>& Certificate::ipAddresses() const { return facts_->names.ipAddresses; }
std::optional<KeyAlgorithm> Certificate::keyAlgorithm() const { return facts_->publicKey.algorithm(); }
const std::string& Certificate::publicKeyId() const { return facts_->publicKeyId; }

bool Certificate::issuedBy(const Certificate& signer) const {
  if (facts_->issuerDer != signer.facts_->subjectDer || der().size() > maxPresentedBytes ||
      !signer.facts_->publicKey.isQuickToVerifyWith()) {
    return false;
  }
  const std::scoped_lock lock(facts_->provenSignerMutex);
  if (facts_->provenSignerKeyId != signer.publicKeyId() && bearsSignatureOf(facts_->der, signer.facts_->publicKey)) {
    facts_->provenSignerKeyId = signer.publicKeyId();
  }
  return facts_->provenSignerKeyId == signer.publicKeyId();
}

bool Certificate::covers(std::string_view host) const {
  if (const auto bytes = ipToBytes(host); !bytes.empty()) {
    return std::ranges::find(ipAddresses(), ipFromBytes(bytes)) != ipAddresses().end();
  }
  const auto name = lowerCase(host.ends_with('.') ? host.substr(0, host.size() - 1) : host);
  return !name.empty() &&
         std::ranges::any_of(dnsNames(), [&name](const std::string& pattern) { return matchesHost(pattern, name); });
}

} // namespace certkeeper::pki
