#include "pki/public_key.hpp"

#include <fmt/format.h>
#include <openssl/core_names.h>
#include <openssl/params.h>

#include <array>

namespace certkeeper::pki {
namespace {

int modulusBitsOf(std::string_view rsaPublicKey) {
  const auto members = openssl::parseSequence(rsaPublicKey);
  const ASN1_TYPE* first = sk_ASN1_TYPE_value(members.get(), 0);
  if (first == nullptr || first->type != V_ASN1_INTEGER) {
    return 0;
  }
  const openssl::Handle<BIGNUM, BN_free> modulus(ASN1_INTEGER_to_BN(first->value.integer, nullptr));
  return modulus ? BN_num_bits(modulus.get()) : 0;
}

openssl::Key loadPoint(std::string curve, std::string point) {
  std::array parameters{OSSL_PARAM_construct_utf8_string(OSSL_PKEY_PARAM_GROUP_NAME, curve.data(), 0),
                        OSSL_PARAM_construct_octet_string(OSSL_PKEY_PARAM_PUB_KEY, point.data(), point.size()),
                        OSSL_PARAM_construct_end()};
  const openssl::Handle<EVP_PKEY_CTX, EVP_PKEY_CTX_free> context(EVP_PKEY_CTX_new_from_name(nullptr, "EC", nullptr));
  EVP_PKEY* key = nullptr;
  if (!context || EVP_PKEY_fromdata_init(context.get()) != 1 ||
      EVP_PKEY_fromdata(context.get(), &key, EVP_PKEY_PUBLIC_KEY, parameters.data()) != 1) {
    return nullptr;
  }
  return openssl::Key(key);
}

} // namespace

PublicKey PublicKey::read(const X509_PUBKEY* info) {
  ASN1_OBJECT* type = nullptr;
  const unsigned char* bytes = nullptr;
  int length = 0;
  X509_ALGOR* algorithm = nullptr;
  X509_PUBKEY_get0_param(&type, &bytes, &length, &algorithm, info);
  int parameterType = V_ASN1_UNDEF;
  const void* parameter = nullptr;
  X509_ALGOR_get0(nullptr, &parameterType, &parameter, algorithm);

  PublicKey key;
  key.type_ = OBJ_obj2nid(type);
  key.curve_ = parameterType == V_ASN1_OBJECT ? OBJ_obj2nid(static_cast<const ASN1_OBJECT*>(parameter)) : NID_undef;
  key.bytes_ = openssl::view(bytes, length);
  key.modulusBits_ = key.isRsa() ? modulusBitsOf(key.bytes_) : 0;
  return key;
}

PublicKey PublicKey::of(EVP_PKEY* key) {
  if (EVP_PKEY_get_base_id(key) != EVP_PKEY_EC) {
    X509_PUBKEY* info = nullptr;
    X509_PUBKEY_set(&info, key);
    const openssl::Handle<X509_PUBKEY, X509_PUBKEY_free> owner(info);
    return info == nullptr ? PublicKey() : read(info);
  }
  std::array<char, 64> curve{};
  unsigned char* point = nullptr;
  const auto length = EVP_PKEY_get1_encoded_public_key(key, &point);
  const openssl::Buffer owner(point);

  PublicKey result;
  result.type_ = EVP_PKEY_EC;
  if (EVP_PKEY_get_group_name(key, curve.data(), curve.size(), nullptr) == 1) {
    result.curve_ = OBJ_sn2nid(curve.data());
  }
  result.bytes_ = openssl::view(point, static_cast<long>(length));
  return result;
}

bool PublicKey::write(X509_PUBKEY* info) const {
  const bool hasCurve = curve_ != NID_undef;
  const int parameterType = hasCurve ? V_ASN1_OBJECT : (isRsa() ? V_ASN1_NULL : V_ASN1_UNDEF);
  auto* copy = static_cast<unsigned char*>(OPENSSL_memdup(bytes_.data(), bytes_.size()));
  if (copy != nullptr &&
      X509_PUBKEY_set0_param(info, OBJ_nid2obj(type_), parameterType, hasCurve ? OBJ_nid2obj(curve_) : nullptr, copy,
                             static_cast<int>(bytes_.size())) == 1) {
    return true;
  }
  openssl::freeBuffer(copy);
  return false;
}

openssl::Key PublicKey::load() const {
  const unsigned char* position = openssl::bytesOf(bytes_);
  switch (type_) {
  case EVP_PKEY_EC: return loadPoint(OBJ_nid2sn(curve_), bytes_);
  case EVP_PKEY_RSA:
  case EVP_PKEY_RSA_PSS:
    return openssl::Key(d2i_PublicKey(EVP_PKEY_RSA, nullptr, &position, static_cast<long>(bytes_.size())));
  case EVP_PKEY_ED25519:
  case EVP_PKEY_ED448: return openssl::Key(EVP_PKEY_new_raw_public_key(type_, nullptr, position, bytes_.size()));
  default: return nullptr;
  }
}

std::optional<KeyAlgorithm> PublicKey::algorithm() const {
  if (type_ == EVP_PKEY_ED25519) {
    return KeyAlgorithm::Ed25519;
  }
  if (type_ == EVP_PKEY_EC && curve_ == NID_X9_62_prime256v1) {
    return KeyAlgorithm::EcdsaP256;
  }
  if (type_ == EVP_PKEY_EC && curve_ == NID_secp384r1) {
    return KeyAlgorithm::EcdsaP384;
  }
  switch (modulusBits_) {
  case 2048: return KeyAlgorithm::Rsa2048;
  case 3072: return KeyAlgorithm::Rsa3072;
  case 4096: return KeyAlgorithm::Rsa4096;
  default: return std::nullopt;
  }
}

std::string PublicKey::refusal() const {
  if (isRsa()) {
    return modulusBits_ >= 1024 && modulusBits_ <= 8192 ? "" : fmt::format("an RSA key of {} bits", modulusBits_);
  }
  if (type_ != EVP_PKEY_EC) {
    return type_ == EVP_PKEY_ED25519 ? "" : fmt::format("a key of type {}", OBJ_nid2ln(type_));
  }
  if (curve_ == NID_undef) {
    return "a key on a curve that is not named";
  }
  if (curve_ != NID_X9_62_prime256v1 && curve_ != NID_secp384r1 && curve_ != NID_secp521r1) {
    return fmt::format("a key on the curve {}", OBJ_nid2sn(curve_));
  }
  return bytes_.starts_with('\x04') ? "" : "a compressed key";
}

} // namespace certkeeper::pki
