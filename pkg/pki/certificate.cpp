#include "pki/certificate.hpp"

#include "base/text.hpp"
#include "pki/der_reader.hpp"
#include "pki/facts.hpp"
#include "pki/go_rules.hpp"
#include "pki/names.hpp"
#include "pki/pem.hpp"

#include <boost/algorithm/hex.hpp>

#include <algorithm>

namespace certkeeper::pki {
namespace {

bool isSignedWithKeyOf(std::string_view der, std::string_view signerDer) {
  const openssl::ErrorScope errors;
  const auto certificate = openssl::parseStructure(der);
  const auto signer = openssl::parseWithKey(signerDer);
  EVP_PKEY* key = X509_get0_pubkey(signer.get());
  return certificate && key != nullptr && X509_verify(certificate.get(), key) == 1;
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
bool Certificate::goCanParse() const { return facts_->defect.empty(); }
bool Certificate::isCa() const { return facts_->isCa; }
bool Certificate::isSelfSigned() const { return issuedBy(*this); }
const std::vector<std::string>& Certificate::dnsNames() const { return facts_->names.dnsNames; }
const std::vector<std::string>& Certificate::ipAddresses() const { return facts_->names.ipAddresses; }
std::string Certificate::serial() const {
  bool failed = false;
  auto body = DerReader(der(), failed).enter(DerReader::sequence).enter(DerReader::sequence);
  body.enterOptional(DerReader::constructedField(0));
  const auto bytes = body.bigInteger();
  // A leading zero only marks the number as positive.
  return failed ? "" : boost::algorithm::hex(std::string(bytes.substr(bytes.size() > 1 && bytes.front() == 0 ? 1 : 0)));
}

std::optional<KeyAlgorithm> Certificate::keyAlgorithm() const { return facts_->publicKey.algorithm(); }
const std::string& Certificate::publicKeyId() const { return facts_->publicKeyId; }

const NameConstraints& Certificate::nameConstraints() const {
  static const NameConstraints none;
  return facts_->nameConstraints ? *facts_->nameConstraints : none;
}

bool Certificate::issuedBy(const Certificate& signer) const {
  if (facts_->issuerDer != signer.facts_->subjectDer || der().size() > maxPresentedBytes ||
      !signer.facts_->publicKey.isQuickToVerifyWith()) {
    return false;
  }
  const std::scoped_lock lock(facts_->verifiedSignerMutex);
  if (facts_->verifiedSignerKeyId != signer.publicKeyId() && isSignedWithKeyOf(der(), signer.der())) {
    facts_->verifiedSignerKeyId = signer.publicKeyId();
  }
  return facts_->verifiedSignerKeyId == signer.publicKeyId();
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
