#include "pki/private_key.hpp"

#include "pki/digest.hpp"
#include "pki/facts.hpp"
#include "pki/key_material.hpp"
#include "pki/pem.hpp"

#include <openssl/core_names.h>
#include <openssl/decoder.h>
#include <openssl/pem.h>

#include <mutex>
#include <stdexcept>
#include <utility>
#include <vector>

namespace certkeeper::pki {
namespace {

/// Decoding a key can compute its public half, so both the size and the number of tries are bounded. The largest RSA
/// key has 9.3 kB.
constexpr std::size_t maxKeyBytes = 10'000;
constexpr int maxKeyAttempts = 4;

EVP_PKEY* generateKey(KeyAlgorithm algorithm) {
  switch (algorithm) {
  case KeyAlgorithm::EcdsaP256: return EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256");
  case KeyAlgorithm::EcdsaP384: return EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-384");
  case KeyAlgorithm::EcdsaP521: return EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-521");
  case KeyAlgorithm::Ed25519: return EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519");
  default: return EVP_PKEY_Q_keygen(nullptr, nullptr, "RSA", static_cast<std::size_t>(algorithm));
  }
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

/// Go reads only named curves, and public keys are compared as bytes, so each key gets one encoding.
void normalizeEcEncoding(EVP_PKEY* key) {
  if (EVP_PKEY_get_base_id(key) == EVP_PKEY_EC) {
    EVP_PKEY_set_utf8_string_param(key, OSSL_PKEY_PARAM_EC_ENCODING, OSSL_PKEY_EC_ENCODING_GROUP);
    EVP_PKEY_set_utf8_string_param(key, OSSL_PKEY_PARAM_EC_POINT_CONVERSION_FORMAT,
                                   OSSL_PKEY_EC_POINT_CONVERSION_FORMAT_UNCOMPRESSED);
    EVP_PKEY_set_int_param(key, OSSL_PKEY_PARAM_EC_INCLUDE_PUBLIC, 1);
  }
}

/// A key with a mistyped character may still decode and match its certificate, so try a signature.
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

bool hasExplicitCurve(const EVP_PKEY* key) {
  int isExplicit = 0;
  EVP_PKEY_get_int_param(key, OSSL_PKEY_PARAM_EC_DECODED_FROM_EXPLICIT_PARAMS, &isExplicit);
  return isExplicit == 1;
}

/// Null if the key has no such number.
openssl::BigNumber rsaNumber(const EVP_PKEY* key, const std::string& name) {
  BIGNUM* number = nullptr;
  EVP_PKEY_get_bn_param(key, name.c_str(), &number);
  return openssl::BigNumber(number);
}

/// Whether the numbers of an RSA key fit together, as Go requires. It is far quicker than a trial signature.
bool isConsistentRsa(const EVP_PKEY* key) {
  const openssl::Handle<BN_CTX, BN_CTX_free> context(BN_CTX_new());
  const openssl::BigNumber product(BN_dup(BN_value_one()));
  const openssl::BigNumber order(BN_new());
  const openssl::BigNumber remainder(BN_new());
  openssl::require(context && product && order && remainder, "make a number");
  const auto areInverse = [&](const openssl::BigNumber& left, const openssl::BigNumber& right, const BIGNUM* modulus) {
    return left && right && BN_mod_mul(remainder.get(), left.get(), right.get(), modulus, context.get()) == 1 &&
           BN_is_one(remainder.get()) == 1;
  };
  const auto e = rsaNumber(key, OSSL_PKEY_PARAM_RSA_E);
  const auto d = rsaNumber(key, OSSL_PKEY_PARAM_RSA_D);
  for (int index = 1; const auto prime = rsaNumber(key, fmt::format("rsa-factor{}", index)); ++index) {
    if (BN_mul(product.get(), product.get(), prime.get(), context.get()) != 1 ||
        BN_sub(order.get(), prime.get(), BN_value_one()) != 1 || !areInverse(d, e, order.get()) ||
        !areInverse(rsaNumber(key, fmt::format("rsa-exponent{}", index)), e, order.get())) {
      return false;
    }
  }
  return BN_cmp(product.get(), rsaNumber(key, OSSL_PKEY_PARAM_RSA_N).get()) == 0 &&
         areInverse(rsaNumber(key, OSSL_PKEY_PARAM_RSA_COEFFICIENT1), rsaNumber(key, OSSL_PKEY_PARAM_RSA_FACTOR2),
                    rsaNumber(key, OSSL_PKEY_PARAM_RSA_FACTOR1).get());
}

/// The time to sign grows with the cube of a number's length, so no number may be longer than in a real key.
bool hasOversizedNumber(const EVP_PKEY* key) {
  OSSL_PARAM* numbers = nullptr;
  EVP_PKEY_todata(key, EVP_PKEY_KEYPAIR, &numbers);
  const openssl::Handle<OSSL_PARAM, OSSL_PARAM_free> owner(numbers);
  const auto modulusBytes = static_cast<std::size_t>(EVP_PKEY_get_size(key));
  for (const OSSL_PARAM* number = numbers; number != nullptr && number->key != nullptr; ++number) {
    const bool isOfOnePrime = std::string_view(number->key).starts_with("rsa-");
    if (number->data_size > (isOfOnePrime ? modulusBytes / 2 : modulusBytes) + 32) {
      return true;
    }
  }
  return numbers == nullptr;
}

/// Whether OpenSSL makes valid signatures with the key. It tolerates some damage to an RSA key that Go does not.
bool checkIntegrity(PrivateKey::Material& material) {
  if (!material.publicKey.isRsa()) {
    return signsCorrectly(material);
  }
  if (hasOversizedNumber(material.key.get())) {
    return false;
  }
  if (isConsistentRsa(material.key.get())) {
    return true;
  }
  material.goDefect = "a damaged private key; copy it again in full";
  return material.publicKey.rsaBits() <= 4096 && signsCorrectly(material);
}

/// OpenSSL computes the public half of a DSA or DH key in PKCS#8 while it decodes, however long that takes.
std::string_view slowKeyType(const PemBlock& block) {
  const int type = leadingObjectOfMember(block.der, 1);
  const int family = type == NID_undef ? NID_undef : EVP_PKEY_type(type);
  return family == EVP_PKEY_DSA || family == EVP_PKEY_DH || family == EVP_PKEY_DHX ? OBJ_nid2ln(type) : "";
}

/// Each key starts with a version number; certificates and parameters do not.
bool mayBeKey(const PemBlock& block) {
  const auto members = openssl::parseSequence(block.der);
  const ASN1_TYPE* first = sk_ASN1_TYPE_value(members.get(), 0);
  return block.der.size() <= maxKeyBytes && first != nullptr && first->type == V_ASN1_INTEGER &&
         !block.label.ends_with("PARAMETERS") && !block.label.ends_with("PUBLIC KEY");
}

} // namespace

PrivateKey::Material::Material(openssl::Key owned)
    : key(std::move(owned)), publicKey(PublicKey::of(key.get())), publicKeyId(sha256Hex(publicKey.bytes())) {}

PrivateKey::Material::Material(const Certificate::Facts& certificate)
    : publicKey(certificate.publicKey), publicKeyId(certificate.publicKeyId) {}

const EVP_MD* PrivateKey::Material::digest() const {
  if (publicKey.algorithm() == KeyAlgorithm::Ed25519) {
    return nullptr;
  }
  const int bits = EVP_PKEY_get_bits(key.get());
  if (bits >= (publicKey.isRsa() ? 4096 : 521)) {
    return EVP_sha512();
  }
  return bits >= (publicKey.isRsa() ? 3072 : 384) ? EVP_sha384() : EVP_sha256();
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
  int attempts = 0;
  for (const auto& block : file->blocks) {
    if (!mayBeKey(block) || ++attempts > maxKeyAttempts) {
      continue;
    }
    if (const auto type = slowKeyType(block); !type.empty()) {
      return fail("holds a key of type {}, which Go refuses; use ECDSA P-256, RSA of 2048 bits or Ed25519", type);
    }
    auto key = decodeKey(block.der);
    if (!key) {
      continue;
    }
    const bool explicitCurve = hasExplicitCurve(key.get());
    normalizeEcEncoding(key.get());
    auto material = std::make_shared<Material>(std::move(key));
    if (explicitCurve) {
      material->goDefect = "a key whose curve is spelled out, which Go refuses; rewrite it with `openssl pkey -in FILE "
                           "-ec_param_enc named_curve`";
    }
    if (const auto cause = material->publicKey.whyCannotSign(); !cause.empty()) {
      return fail("holds {}; use ECDSA P-256, RSA of 2048 bits or Ed25519", cause);
    }
    if (!checkIntegrity(*material)) {
      return fail("holds a damaged private key; copy it again in full");
    }
    return PrivateKey(std::move(material));
  }
  return explainMissing(*file, "private key");
}

PrivateKey PrivateKey::withheld(const Certificate& certificate) {
  return PrivateKey(std::make_shared<const Material>(certificate.facts()));
}

bool PrivateKey::isWithheld() const { return material_->key == nullptr; }

const PrivateKey::Material& PrivateKey::material() const {
  if (isWithheld()) {
    throw std::logic_error("a private key was used before its Secret had been read from the API server");
  }
  return *material_;
}

std::string_view PrivateKey::pemLabel(KeyEncoding encoding) const {
  if (encoding == KeyEncoding::Pkcs8 || algorithm() == KeyAlgorithm::Ed25519) {
    return "PRIVATE KEY";
  }
  return material_->publicKey.isRsa() ? "RSA PRIVATE KEY" : "EC PRIVATE KEY";
}

std::string PrivateKey::der(KeyEncoding encoding) const {
  const std::scoped_lock lock(material_->encodedMutex);
  auto& encoded = material_->encoded[encoding];
  if (encoded.empty()) {
    const openssl::ErrorScope errors;
    const openssl::Bio memory(BIO_new(BIO_s_mem()));
    const auto write = pemLabel(encoding) == "PRIVATE KEY" ? i2d_PKCS8PrivateKeyInfo_bio : i2d_PrivateKey_bio;
    openssl::require(memory && write(memory.get(), material().key.get()) == 1, "encode a key");
    encoded = openssl::contents(memory.get());
  }
  return encoded;
}

std::string PrivateKey::pem(KeyEncoding encoding) const { return encodePem(pemLabel(encoding), der(encoding)); }

std::optional<KeyAlgorithm> PrivateKey::algorithm() const { return material_->publicKey.algorithm(); }
const std::string& PrivateKey::publicKeyId() const { return material_->publicKeyId; }
bool PrivateKey::matches(const Certificate& certificate) const { return publicKeyId() == certificate.publicKeyId(); }

} // namespace certkeeper::pki
