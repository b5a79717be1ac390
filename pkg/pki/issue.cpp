#include "pki/issue.hpp"

#include "pki/der_writer.hpp"
#include "pki/facts.hpp"
#include "pki/key_material.hpp"
#include "pki/profile_der.hpp"

#include <openssl/x509v3.h>

#include <algorithm>

namespace certkeeper::pki {
namespace {

/// RFC 7093, method 1.
std::string keyIdentifierOf(const PublicKey& key) { return openssl::sha256(key.bytes()).substr(0, 20); }

/// Builds one certificate. If any step fails, `sign` reports it.
class CertificateBuilder {
public:
  CertificateBuilder(const Profile& profile, const PublicKey& key, WallTime now, WallTime notAfter) : raw_(X509_new()) {
    openssl::require(raw_ != nullptr, "make a certificate");
    check(X509_set_version(raw_.get(), X509_VERSION_3) == 1);
    // DER needs a serial number that is positive and has no leading zero.
    auto serial = openssl::randomBytes(16);
    serial.front() = static_cast<char>((serial.front() & 0x3F) | 0x40);
    check(ASN1_STRING_set(X509_get_serialNumber(raw_.get()), serial.data(), static_cast<int>(serial.size())) == 1);
    setTime(X509_getm_notBefore(raw_.get()), now - profile.backdatedBy);
    setTime(X509_getm_notAfter(raw_.get()), notAfter);
    check(key.write(X509_get_X509_PUBKEY(raw_.get())));
    setName(X509_set_subject_name, encodeSubject(profile.subject));
    add({NID_subject_key_identifier, der::octets(keyIdentifierOf(key))});
    for (const auto& extension : encodeExtensions(profile)) {
      add(extension);
    }
  }

  /// Go compares names byte for byte, so the signer's own encoding is kept.
  void setIssuer(std::string_view nameDer) { setName(X509_set_issuer_name, nameDer); }

  void setAuthorityKey(std::string_view identifier) {
    add({NID_authority_key_identifier, der::sequence(der::field(0, identifier))});
  }

  [[nodiscard]] Result<Certificate> sign(const PrivateKey::Material& signer) {
    unsigned char* der = nullptr;
    const bool isSigned = succeeded_ && X509_sign(raw_.get(), signer.key.get(), signer.digest()) > 0;
    const int length = isSigned ? i2d_X509(raw_.get(), &der) : 0;
    const openssl::Buffer owner(der);
    if (length <= 0) {
      return fail("cannot sign a certificate: {}", openssl::firstError());
    }
    auto certificate = Certificate::fromDer(openssl::view(der, length));
    if (!certificate || !certificate->facts().defect.empty()) {
      return fail("cannot issue a certificate with {}", certificate ? certificate->facts().defect : "these dates");
    }
    return *certificate;
  }

private:
  void check(bool succeeded) { succeeded_ = succeeded_ && succeeded; }

  void setTime(ASN1_TIME* field, WallTime time) {
    // This is the last time that a certificate can hold. RFC 5280 uses it for "never expires".
    constexpr WallTime latest = std::chrono::sys_days(std::chrono::year(9999) / 12 / 31) + 24h - 1s;
    const auto seconds = std::chrono::floor<std::chrono::seconds>(std::min(time, latest)).time_since_epoch().count();
    check(ASN1_TIME_set(field, seconds) != nullptr);
  }

  void setName(int (*set)(X509*, const X509_NAME*), std::string_view encoded) {
    const unsigned char* position = openssl::bytesOf(encoded);
    const openssl::Handle<X509_NAME, X509_NAME_free> name(
        d2i_X509_NAME(nullptr, &position, static_cast<long>(encoded.size())));
    check(name && set(raw_.get(), name.get()) == 1);
  }

  void add(const Extension& extension) {
    const openssl::Handle<ASN1_OCTET_STRING, ASN1_OCTET_STRING_free> value(ASN1_OCTET_STRING_new());
    openssl::require(
        value && ASN1_STRING_set(value.get(), extension.value.data(), static_cast<int>(extension.value.size())) == 1,
        "copy an extension");
    const openssl::Handle<X509_EXTENSION, X509_EXTENSION_free> made(
        X509_EXTENSION_create_by_NID(nullptr, extension.nid, extension.critical ? 1 : 0, value.get()));
    check(made && X509_add_ext(raw_.get(), made.get(), -1) == 1);
  }

  openssl::RawCertificate raw_;
  bool succeeded_ = true;
};

} // namespace

Result<Certificate> issue(const Profile& profile, const PrivateKey& key, const Certificate& signer,
                          const PrivateKey& signerKey, WallTime now, WallTime notAfter) {
  if (!signerKey.matches(signer)) {
    return fail("cannot sign a certificate: the key is not the signer's");
  }
  if (const auto checked = checkProfile(profile); !checked) {
    return fail("cannot issue a certificate: {}", checked.error().message);
  }
  const openssl::ErrorScope errors;
  const auto& facts = signer.facts();
  CertificateBuilder builder(profile, key.material().publicKey, now, std::min(notAfter, signer.notAfter()));
  builder.setIssuer(facts.subjectDer);
  builder.setAuthorityKey(facts.subjectKeyIdentifier.empty() ? keyIdentifierOf(facts.publicKey)
                                                             : facts.subjectKeyIdentifier);
  return builder.sign(signerKey.material());
}

Result<Certificate> issueSelfSigned(const Profile& profile, const PrivateKey& key, WallTime now, WallTime notAfter) {
  if (const auto checked = checkProfile(profile); !checked) {
    return fail("cannot issue a certificate: {}", checked.error().message);
  }
  const openssl::ErrorScope errors;
  CertificateBuilder builder(profile, key.material().publicKey, now, notAfter);
  builder.setIssuer(encodeSubject(profile.subject));
  // A bundle holds this certificate beside its predecessor of the same subject, and the identifier tells them apart.
  builder.setAuthorityKey(keyIdentifierOf(key.material().publicKey));
  return builder.sign(key.material());
}

Result<Certificate> issueCa(const PrivateKey& key, std::string_view owner, WallTime now, WallTime notAfter,
                            const NameConstraints& constraints) {
  Profile profile{.subject = makeSubject({.organizations = {std::string(ourOrganization)}}),
                  .keyUsages = {KeyUsage::DigitalSignature, KeyUsage::CertSign, KeyUsage::CrlSign},
                  .isCa = true,
                  .maxPathLength = 0,
                  .nameConstraints = constraints,
                  .nameConstraintsAreCritical = true};
  for (std::size_t start = 0; start < owner.size(); start += maxAttributeLength) {
    profile.subject.push_back({{attribute::organizationalUnit, std::string(owner.substr(start, maxAttributeLength))}});
  }
  profile.subject.push_back({{attribute::commonName, "certkeeper CA " + openssl::hex(openssl::randomBytes(6))}});
  return issueSelfSigned(profile, key, now, notAfter);
}

Result<Certificate> issueLeaf(const PrivateKey& key, const Certificate& signer, const PrivateKey& signerKey,
                              const std::vector<std::string>& dnsNames, const std::vector<std::string>& ipAddresses,
                              WallTime now, WallTime notAfter) {
  if (dnsNames.empty() && ipAddresses.empty()) {
    return fail("cannot issue a certificate without a name");
  }
  const auto algorithm = key.algorithm().value_or(KeyAlgorithm::EcdsaP256);
  return issue(serverProfile(dnsNames, ipAddresses, algorithm), key, signer, signerKey, now, notAfter);
}

} // namespace certkeeper::pki
