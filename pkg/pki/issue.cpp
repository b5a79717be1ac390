#include "pki/issue.hpp"

#include "pki/facts.hpp"
#include "pki/key_material.hpp"
#include "pki/names.hpp"

#include <openssl/rand.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <array>

namespace certkeeper::pki {
namespace {

/// RFC 5280's bound on a common name and on an organizational unit.
constexpr std::size_t maxAttributeLength = 64;

using String = openssl::Handle<ASN1_STRING, ASN1_STRING_free>;

String makeString(int type, std::string_view bytes) {
  String string(ASN1_STRING_type_new(type));
  const auto* start = openssl::bytesOf(bytes);
  openssl::require(string && ASN1_STRING_set(string.get(), start, static_cast<int>(bytes.size())) == 1,
                   "copy a string");
  return string;
}

/// RFC 7093, method 1.
std::string keyIdentifierOf(const PublicKey& key) { return openssl::sha256(key.bytes()).substr(0, 20); }

std::string randomBytes(std::size_t count) {
  std::string bytes(count, '\0');
  openssl::require(RAND_bytes(reinterpret_cast<unsigned char*>(bytes.data()), static_cast<int>(count)) == 1,
                   "draw random bytes");
  return bytes;
}

/// Builds one certificate. If any step fails, `sign` reports it.
class CertificateBuilder {
public:
  CertificateBuilder(const PublicKey& key, WallTime now, WallTime notAfter) : raw_(X509_new()) {
    openssl::require(raw_ != nullptr, "make a certificate");
    check(X509_set_version(raw_.get(), X509_VERSION_3) == 1);
    // DER needs a serial number that is positive and has no leading zero.
    auto serial = randomBytes(16);
    serial.front() = static_cast<char>((serial.front() & 0x3F) | 0x40);
    check(X509_set_serialNumber(raw_.get(), makeString(V_ASN1_INTEGER, serial).get()) == 1);
    setTime(X509_getm_notBefore(raw_.get()), now - backdate);
    setTime(X509_getm_notAfter(raw_.get()), notAfter);
    check(key.write(X509_get_X509_PUBKEY(raw_.get())));
    addToSubject(NID_organizationName, ourOrganization);
    addEncoded(NID_subject_key_identifier, makeString(V_ASN1_OCTET_STRING, keyIdentifierOf(key)).get());
  }

  void addToSubject(int nid, std::string_view value) {
    check(X509_NAME_add_entry_by_NID(X509_get_subject_name(raw_.get()), nid, MBSTRING_UTF8, openssl::bytesOf(value),
                                     static_cast<int>(value.size()), -1, 0) == 1);
  }

  void setIssuerToSubject() { check(X509_set_issuer_name(raw_.get(), X509_get_subject_name(raw_.get())) == 1); }

  /// Go compares names byte for byte, so the signer's own encoding is kept.
  void setIssuer(const Certificate::Facts& signer) {
    const unsigned char* position = openssl::bytesOf(signer.subjectDer);
    const openssl::Handle<X509_NAME, X509_NAME_free> name(
        d2i_X509_NAME(nullptr, &position, static_cast<long>(signer.subjectDer.size())));
    check(name && X509_set_issuer_name(raw_.get(), name.get()) == 1);

    auto identifier =
        makeString(V_ASN1_OCTET_STRING, signer.subjectKeyIdentifier.empty() ? keyIdentifierOf(signer.publicKey)
                                                                            : signer.subjectKeyIdentifier);
    AUTHORITY_KEYID authority{.keyid = identifier.get()};
    addEncoded(NID_authority_key_identifier, &authority);
  }

  void addExtension(int nid, const char* setting) {
    const openssl::Handle<X509_EXTENSION, X509_EXTENSION_free> extension(
        X509V3_EXT_nconf_nid(nullptr, nullptr, nid, setting));
    check(extension && X509_add_ext(raw_.get(), extension.get(), -1) == 1);
  }

  void addAlternativeNames(const std::vector<std::string>& dnsNames, const std::vector<std::string>& ipAddresses) {
    const openssl::Handle<GENERAL_NAMES, GENERAL_NAMES_free> names(GENERAL_NAMES_new());
    const auto add = [&names](int type, String value) {
      GENERAL_NAME* name = GENERAL_NAME_new();
      openssl::require(name != nullptr && sk_GENERAL_NAME_push(names.get(), name) > 0, "list a name");
      GENERAL_NAME_set0_value(name, type, value.release());
    };
    for (const auto& name : dnsNames) {
      add(GEN_DNS, makeString(V_ASN1_IA5STRING, name));
    }
    for (const auto& address : ipAddresses) {
      add(GEN_IPADD, makeString(V_ASN1_OCTET_STRING, ipToBytes(address)));
    }
    addEncoded(NID_subject_alt_name, names.get());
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

  void addEncoded(int nid, void* value) { check(X509_add1_ext_i2d(raw_.get(), nid, value, 0, X509V3_ADD_APPEND) == 1); }

  openssl::RawCertificate raw_;
  bool succeeded_ = true;
};

} // namespace

Result<Certificate> issueCa(const PrivateKey& key, std::string_view owner, WallTime now, WallTime notAfter) {
  const openssl::ErrorScope errors;
  CertificateBuilder builder(key.material().publicKey, now, notAfter);
  for (std::size_t start = 0; start < owner.size(); start += maxAttributeLength) {
    builder.addToSubject(NID_organizationalUnitName, owner.substr(start, maxAttributeLength));
  }
  builder.addToSubject(NID_commonName, "certkeeper CA " + openssl::hex(randomBytes(6)));
  builder.setIssuerToSubject();
  builder.addExtension(NID_basic_constraints, "critical,CA:TRUE,pathlen:0");
  builder.addExtension(NID_key_usage, "critical,digitalSignature,keyCertSign,cRLSign");
  return builder.sign(key.material());
}

Result<Certificate> issueLeaf(const PrivateKey& key, const Certificate& signer, const PrivateKey& signerKey,
                              const std::vector<std::string>& dnsNames, const std::vector<std::string>& ipAddresses,
                              WallTime now, WallTime notAfter) {
  if (!signerKey.matches(signer)) {
    return fail("cannot sign a certificate: the key is not the signer's");
  }
  if (dnsNames.empty() && ipAddresses.empty()) {
    return fail("cannot issue a certificate without a name");
  }
  const openssl::ErrorScope errors;
  const PublicKey& publicKey = key.material().publicKey;
  CertificateBuilder builder(publicKey, now, std::min(notAfter, signer.notAfter()));
  // The fallback contains a space, so that no verifier checks it against name constraints as a host name.
  const auto fitting =
      std::ranges::find_if(dnsNames, [](const std::string& name) { return name.size() <= maxAttributeLength; });
  builder.addToSubject(NID_commonName, fitting == dnsNames.end() ? "certkeeper server" : *fitting);
  builder.setIssuer(signer.facts());
  builder.addExtension(NID_basic_constraints, "critical,CA:FALSE");
  builder.addExtension(NID_key_usage,
                       publicKey.isRsa() ? "critical,digitalSignature,keyEncipherment" : "critical,digitalSignature");
  builder.addExtension(NID_ext_key_usage, "serverAuth");
  builder.addAlternativeNames(dnsNames, ipAddresses);
  return builder.sign(signerKey.material());
}

} // namespace certkeeper::pki
