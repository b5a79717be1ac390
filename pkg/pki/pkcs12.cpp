// Writes PKCS#12 (RFC 7292). OpenSSL 3.0 does the cryptography, but `PKCS12_create` cannot do the whole job: it has no
// PBMAC1, cannot mark a CA as trusted for Java, and has RC2 only in a module that a static binary cannot load.

#include "pki/der_writer.hpp"
#include "pki/keystore.hpp"
#include "pki/keystore_names.hpp"
#include "pki/openssl.hpp"

#include <openssl/hmac.h>
#include <openssl/pkcs12.h>
#include <openssl/rc2.h>

#include <array>

namespace certkeeper::pki {
namespace {

/// The default of OpenSSL and of cert-manager. Whoever can read the file can read the key in PEM beside it.
constexpr int pkcs12Iterations = 2048;
constexpr std::size_t legacySaltBytes = 8;
constexpr std::size_t modernSaltBytes = 16;

unsigned char* writableBytes(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }
int lengthOf(std::string_view text) { return static_cast<int>(text.size()); }

/// An AlgorithmIdentifier, and what that algorithm gave.
struct Protected {
  std::string algorithm;
  std::string bytes;
};

/// RFC 7292, appendix B.
std::string derivePkcs12Key(std::string_view password, std::string salt, int purpose, int length, const EVP_MD* hash) {
  std::string key(static_cast<std::size_t>(length), '\0');
  openssl::require(PKCS12_key_gen_utf8(password.data(), static_cast<int>(password.size()), writableBytes(salt),
                                       lengthOf(salt), purpose, pkcs12Iterations, length, writableBytes(key),
                                       hash) == 1,
                   "derive a key");
  return key;
}

// These deprecated functions are the only RC2 in libcrypto itself.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
Protected encryptWithRc2(std::string_view password, std::string bytes) {
  constexpr int keyBytes = 5;
  const auto salt = openssl::randomBytes(legacySaltBytes);
  const auto key = derivePkcs12Key(password, salt, PKCS12_KEY_ID, keyBytes, EVP_sha1());
  auto vector = derivePkcs12Key(password, salt, PKCS12_IV_ID, RC2_BLOCK, EVP_sha1());
  const auto padding = RC2_BLOCK - (bytes.size() % RC2_BLOCK);
  bytes.append(padding, static_cast<char>(padding));
  RC2_KEY schedule{};
  RC2_set_key(&schedule, keyBytes, openssl::bytesOf(key), keyBytes * 8);
  RC2_cbc_encrypt(openssl::bytesOf(bytes), writableBytes(bytes), lengthOf(bytes), &schedule, writableBytes(vector),
                  RC2_ENCRYPT);
  const auto parameters = der::sequence(der::octets(salt) + der::integer(pkcs12Iterations));
  return {der::sequence(der::oid(NID_pbe_WithSHA1And40BitRC2_CBC) + parameters), std::move(bytes)};
}
#pragma GCC diagnostic pop

/// With 3DES for a legacy profile, and otherwise with AES.
Protected encryptFor(Pkcs12Profile profile, std::string_view password, std::string_view plain) {
  const openssl::Handle<X509_ALGOR, X509_ALGOR_free> algorithm(
      profile < Pkcs12Profile::Modern2023
          ? PKCS5_pbe_set(NID_pbe_WithSHA1And3_Key_TripleDES_CBC, pkcs12Iterations, nullptr, legacySaltBytes)
          : PKCS5_pbe2_set_iv(EVP_aes_256_cbc(), pkcs12Iterations, nullptr, modernSaltBytes, nullptr,
                              NID_hmacWithSHA256));
  unsigned char* bytes = nullptr;
  int length = 0;
  openssl::require(algorithm &&
                       PKCS12_pbe_crypt(algorithm.get(), password.data(), static_cast<int>(password.size()),
                                        openssl::bytesOf(plain), lengthOf(plain), &bytes, &length, 1) != nullptr,
                   "encrypt a keystore");
  const openssl::Buffer bytesOwner(bytes);
  unsigned char* identifier = nullptr;
  const int identifierLength = i2d_X509_ALGOR(algorithm.get(), &identifier);
  const openssl::Buffer identifierOwner(identifier);
  openssl::require(identifierLength > 0, "encode an algorithm");
  return {std::string(openssl::view(identifier, identifierLength)), std::string(openssl::view(bytes, length))};
}

std::string hmacOf(const EVP_MD* hash, std::string_view key, std::string_view contents) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> code{};
  unsigned length = 0;
  openssl::require(HMAC(hash, key.data(), static_cast<int>(key.size()), openssl::bytesOf(contents), contents.size(),
                        code.data(), &length) != nullptr,
                   "compute an HMAC");
  return std::string(openssl::view(code.data(), length));
}

/// RFC 9579, with the password in UTF-8 as its erratum and all readers have it.
Protected authenticateWithPbmac1(std::string_view password, std::string_view salt, std::string_view contents) {
  constexpr int keyBytes = 32;
  std::string key(keyBytes, '\0');
  openssl::require(PKCS5_PBKDF2_HMAC(password.data(), static_cast<int>(password.size()), openssl::bytesOf(salt),
                                     lengthOf(salt), pkcs12Iterations, EVP_sha256(), keyBytes, writableBytes(key)) == 1,
                   "derive a key");
  const auto hmac = der::sequence(der::oid(NID_hmacWithSHA256) + der::null());
  const auto parameters = der::octets(salt) + der::integer(pkcs12Iterations) + der::integer(keyBytes) + hmac;
  const auto derivation = der::sequence(der::oid(NID_id_pbkdf2) + der::sequence(parameters));
  return {der::sequence(der::oid(NID_pbmac1) + der::sequence(derivation + hmac)), hmacOf(EVP_sha256(), key, contents)};
}

Protected authenticateWith(const EVP_MD* hash, std::string_view password, const std::string& salt,
                           std::string_view contents) {
  const auto key = derivePkcs12Key(password, salt, PKCS12_MAC_ID, EVP_MD_get_size(hash), hash);
  return {der::sequence(der::oid(EVP_MD_get_type(hash)) + der::null()), hmacOf(hash, key, contents)};
}

std::string macData(Pkcs12Profile profile, std::string_view password, std::string_view contents) {
  const bool isLegacy = profile < Pkcs12Profile::Modern2023;
  const auto salt = openssl::randomBytes(isLegacy ? legacySaltBytes : modernSaltBytes);
  const auto [algorithm, code] = profile == Pkcs12Profile::Modern2026
                                     ? authenticateWithPbmac1(password, salt, contents)
                                     : authenticateWith(isLegacy ? EVP_sha1() : EVP_sha256(), password, salt, contents);
  return der::sequence(der::sequence(algorithm + der::octets(code)) + der::octets(salt) +
                       der::integer(pkcs12Iterations));
}

/// The shape that a ContentInfo and a CertBag share.
std::string typedValue(int type, std::string_view value) {
  return der::sequence(der::oid(type) + der::group(0, value));
}

std::string bagAttribute(const std::string& type, std::string value) {
  return der::sequence(type + der::set({std::move(value)}));
}

std::string safeBag(int type, std::string_view value, std::vector<std::string> attributes) {
  return der::sequence(der::oid(type) + der::group(0, value) +
                       (attributes.empty() ? "" : der::set(std::move(attributes))));
}

std::string certificateBag(const Certificate& certificate, std::vector<std::string> attributes) {
  return safeBag(NID_certBag, typedValue(NID_x509Certificate, der::octets(certificate.der())), std::move(attributes));
}

/// `keyBag` may be empty.
std::string pkcs12File(std::string_view certificateBags, std::string_view keyBag, std::string_view password,
                       Pkcs12Profile profile) {
  const auto bags = der::sequence(certificateBags);
  const auto [algorithm, bytes] =
      profile == Pkcs12Profile::LegacyRc2 ? encryptWithRc2(password, bags) : encryptFor(profile, password, bags);
  const auto encrypted = der::sequence(der::oid(NID_pkcs7_data) + algorithm + der::field(0, bytes));
  auto parts = typedValue(NID_pkcs7_encrypted, der::sequence(der::integer(0) + encrypted));
  if (!keyBag.empty()) {
    parts += typedValue(NID_pkcs7_data, der::octets(der::sequence(keyBag)));
  }
  const auto contents = der::sequence(parts);
  return der::sequence(der::integer(3) + typedValue(NID_pkcs7_data, der::octets(contents)) +
                       macData(profile, password, contents));
}

} // namespace

std::string pkcs12Keystore(const PrivateKey& key, const Certificates& chain, std::string_view password,
                           Pkcs12Profile profile) {
  const openssl::ErrorScope errors;
  // This pairs the key with its certificate. The entry has no name, so Java calls it "1", as with cert-manager.
  const std::vector link{bagAttribute(der::oid(NID_localKeyID), der::octets(openssl::sha1(chain.front().der())))};
  std::string bags;
  for (const auto& certificate : chain) {
    bags += certificateBag(certificate, bags.empty() ? link : std::vector<std::string>());
  }
  const auto [algorithm, bytes] = encryptFor(profile, password, key.der(KeyEncoding::Pkcs8));
  return pkcs12File(bags, safeBag(NID_pkcs8ShroudedKeyBag, der::sequence(algorithm + der::octets(bytes)), link),
                    password, profile);
}

std::string pkcs12Truststore(const Certificates& cas, std::string_view password, Pkcs12Profile profile) {
  const openssl::ErrorScope errors;
  // Java skips a certificate that lacks this attribute of its own.
  const auto trusted = bagAttribute(der::oid("2.16.840.1.113894.746875.1.1"), der::oid(NID_anyExtendedKeyUsage));
  std::string bags;
  for (std::size_t index = 0; index < cas.size(); ++index) {
    const auto alias = der::element(V_ASN1_BMPSTRING, toUtf16(trustedAlias(index)));
    bags += certificateBag(cas[index], {bagAttribute(der::oid(NID_friendlyName), alias), trusted});
  }
  return pkcs12File(bags, "", password, profile);
}

} // namespace certkeeper::pki
