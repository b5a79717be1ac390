#include "pki/private_key.hpp"

#include "pki/digest.hpp"
#include "pki/key_material.hpp"
#include "pki/pem.hpp"

#include <openssl/core_names.h>
#include <openssl/decoder.h>
#include <openssl/pem.h>

#include <mutex>
#include <utility>
#include <vector>

namespace certkeeper::pki {
namespace {

EVP_PKEY* generateKey(KeyAlgorithm algorithm) {
  switch (algorithm) {
  case KeyAlgorithm::EcdsaP256: return EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256");
  case KeyAlgorithm::EcdsaP384: return EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-384");
  case KeyAlgorithm::Rsa2048: return EVP_PKEY_Q_keygen(nullptr, nullptr, "RSA", std::size_t{2048});
  case KeyAlgorithm::Rsa3072: return EVP_PKEY_Q_keygen(nullptr, nullptr, "RSA", std::size_t{3072});
  case KeyAlgorithm::Rsa4096: return EVP_PKEY_Q_keygen(nullptr, nullptr, "RSA", std::size_t{4096});
  case KeyAlgorithm::Ed25519: return EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519");
  }
  return nullptr;
}

/// Reads a key in any DER structure. It has no source of passwords, so it never prompts for one.
/// Setting a decoder up costs far more than using it, so there is only one.
openssl::Key decodeKey(std::string_view der) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  static EVP_PKEY* decoded = nullptr;
  static OSSL_DECODER_CTX* const decoder =
      OSSL_DECODER_CTX_new_for_pkey(&decoded, "DER", nullptr, nullptr, EVP_PKEY_KEYPAIR, nullptr, nullptr);
  openssl::require(decoder != nullptr, "make a key decoder");
  const unsigned char* position = openssl::bytesOf(der);
  std::size_t length = der.size();
  OSSL_DECODER_from_data(decoder, &position, &length);
  return openssl::Key(std::exchange(decoded, nullptr));
}

/// Go reads no key whose curve is spelled out, and we compare points as bytes.
void useUsualEncoding(EVP_PKEY* key) {
  if (EVP_PKEY_get_base_id(key) == EVP_PKEY_EC) {
    EVP_PKEY_set_utf8_string_param(key, OSSL_PKEY_PARAM_EC_ENCODING, OSSL_PKEY_EC_ENCODING_GROUP);
    EVP_PKEY_set_utf8_string_param(key, OSSL_PKEY_PARAM_EC_POINT_CONVERSION_FORMAT,
                                   OSSL_PKEY_EC_POINT_CONVERSION_FORMAT_UNCOMPRESSED);
    EVP_PKEY_set_int_param(key, OSSL_PKEY_PARAM_EC_INCLUDE_PUBLIC, 1);
  }
}

/// A key with a mistyped character still decodes, and still has the public half that its certificate names.
bool signsCorrectly(const PrivateKey::Material& material) {
  constexpr std::string_view message = "self-test";
  const openssl::Handle<EVP_MD_CTX, EVP_MD_CTX_free> context(EVP_MD_CTX_new());
  EVP_PKEY* key = material.key.get();
  std::vector<unsigned char> signature(static_cast<std::size_t>(std::max(EVP_PKEY_get_size(key), 1)));
  std::size_t length = signature.size();
  return context && EVP_DigestSignInit(context.get(), nullptr, material.digest(), nullptr, key) == 1 &&
         EVP_DigestSign(context.get(), signature.data(), &length, openssl::bytesOf(message), message.size()) == 1 &&
         EVP_MD_CTX_reset(context.get()) == 1 &&
         EVP_DigestVerifyInit(context.get(), nullptr, material.digest(), nullptr, key) == 1 &&
         EVP_DigestVerify(context.get(), signature.data(), length, openssl::bytesOf(message), message.size()) == 1;
}

/// Each key starts with a version number; certificates and parameters do not.
bool mayBeKey(const PemBlock& block) {
  const auto members = openssl::parseSequence(block.der);
  const ASN1_TYPE* first = sk_ASN1_TYPE_value(members.get(), 0);
  return first != nullptr && first->type == V_ASN1_INTEGER && !block.label.ends_with("PARAMETERS") &&
         !block.label.ends_with("PUBLIC KEY");
}

/// OpenSSL 3.0 takes longer to set up an encoder than to make a key and sign with it. The PKCS#8 of a P-256 key has
/// a fixed shape, so the usual kind of key does without one.
std::string pkcs8OfP256(const PrivateKey::Material& material) {
  using namespace std::string_literals;
  BIGNUM* number = nullptr;
  EVP_PKEY_get_bn_param(material.key.get(), OSSL_PKEY_PARAM_PRIV_KEY, &number);
  const openssl::Handle<BIGNUM, BN_clear_free> scalar(number);
  std::string bytes(32, '\0');
  openssl::require(scalar && BN_bn2binpad(scalar.get(), reinterpret_cast<unsigned char*>(bytes.data()), 32) == 32,
                   "encode a key");
  const auto versionAndAlgorithm =
      "\x30\x81\x87\x02\x01\x00\x30\x13\x06\x07\x2a\x86\x48\xce\x3d\x02\x01\x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07"s;
  return versionAndAlgorithm + "\x04\x6d\x30\x6b\x02\x01\x01\x04\x20"s + bytes + "\xa1\x44\x03\x42\x00"s +
         material.publicKey.bytes();
}

} // namespace

PrivateKey::Material::Material(openssl::Key owned)
    : key(std::move(owned)), publicKey(PublicKey::of(key.get())), publicKeyId(sha256Hex(publicKey.bytes())) {}

const EVP_MD* PrivateKey::Material::digest() const {
  if (publicKey.algorithm() == KeyAlgorithm::Ed25519) {
    return nullptr;
  }
  return !publicKey.isRsa() && EVP_PKEY_get_bits(key.get()) > 256 ? EVP_sha384() : EVP_sha256();
}

PrivateKey PrivateKey::generate(KeyAlgorithm algorithm) {
  const openssl::ErrorScope errors;
  openssl::Key key(generateKey(algorithm));
  openssl::require(key != nullptr, "generate a key");
  return PrivateKey(std::make_shared<const Material>(std::move(key)));
}

Result<PrivateKey> PrivateKey::parse(std::string_view text) {
  const openssl::ErrorScope errors;
  const auto file = readPem(text);
  if (!file) {
    return file.error();
  }
  for (const auto& block : file->blocks) {
    auto key = mayBeKey(block) ? decodeKey(block.der) : nullptr;
    if (!key) {
      continue;
    }
    useUsualEncoding(key.get());
    auto material = std::make_shared<const Material>(std::move(key));
    if (const auto refusal = material->publicKey.refusal(); !refusal.empty()) {
      return fail("holds {}, which Go refuses; use ECDSA P-256, RSA of 2048 bits or Ed25519", refusal);
    }
    if (!signsCorrectly(*material)) {
      return fail("holds a damaged private key; copy it again in full");
    }
    return PrivateKey(std::move(material));
  }
  return explainAbsence(*file, "private key");
}

std::string PrivateKey::pem() const {
  const openssl::ErrorScope errors;
  if (algorithm() == KeyAlgorithm::EcdsaP256) {
    return encodePem("PRIVATE KEY", pkcs8OfP256(*material_));
  }
  const openssl::Bio memory(BIO_new(BIO_s_mem()));
  openssl::require(memory && PEM_write_bio_PrivateKey(memory.get(), material_->key.get(), nullptr, nullptr, 0, nullptr,
                                                      nullptr) == 1,
                   "encode a key");
  return openssl::contents(memory.get());
}

std::optional<KeyAlgorithm> PrivateKey::algorithm() const { return material_->publicKey.algorithm(); }
const std::string& PrivateKey::publicKeyId() const { return material_->publicKeyId; }
bool PrivateKey::matches(const Certificate& certificate) const { return publicKeyId() == certificate.publicKeyId(); }

} // namespace certkeeper::pki
