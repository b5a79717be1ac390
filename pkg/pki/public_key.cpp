#include "pki/public_key.hpp"

#include "pki/go_rules.hpp"

#include <fmt/format.h>
#include <openssl/ec.h>

#include <array>

namespace certkeeper::pki {
namespace {

int bitsOfMember(const openssl::Sequence& members, int index) {
  const ASN1_TYPE* member = sk_ASN1_TYPE_value(members.get(), index);
  if (member == nullptr || member->type != V_ASN1_INTEGER) {
    return 0;
  }
  const openssl::BigNumber number(ASN1_INTEGER_to_BN(member->value.integer, nullptr));
  return number ? BN_num_bits(number.get()) : 0;
}

template <int Curve>
const EC_GROUP* sharedGroup() {
  static const EC_GROUP* const group = EC_GROUP_new_by_curve_name(Curve);
  openssl::require(group != nullptr, "load a curve");
  return group;
}

/// Null for a curve that Go does not know.
const EC_GROUP* goCurve(int curve) {
  switch (curve) {
  case NID_secp224r1: return sharedGroup<NID_secp224r1>();
  case NID_X9_62_prime256v1: return sharedGroup<NID_X9_62_prime256v1>();
  case NID_secp384r1: return sharedGroup<NID_secp384r1>();
  case NID_secp521r1: return sharedGroup<NID_secp521r1>();
  default: return nullptr;
  }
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
  if (key.isRsa() || key.type_ == EVP_PKEY_RSA_PSS) {
    const auto numbers = openssl::parseSequence(key.bytes_);
    key.modulusBits_ = key.isRsa() ? bitsOfMember(numbers, 0) : 0;
    key.exponentBits_ = bitsOfMember(numbers, 1);
  }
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
  if (type_ == EVP_PKEY_EC && curve_ == NID_secp521r1) {
    return KeyAlgorithm::EcdsaP521;
  }
  return rsaAlgorithm(modulusBits_);
}

std::string PublicKey::unsupportedKind() const {
  if (isRsa() && (exponentBits_ < 2 || exponentBits_ > maxRsaExponentBits)) {
    return fmt::format("an RSA key with an exponent of {} bits", exponentBits_);
  }
  if (isRsa()) {
    return modulusBits_ >= minRsaBits ? "" : fmt::format("an RSA key of {} bits", modulusBits_);
  }
  if (type_ != EVP_PKEY_EC) {
    return type_ == EVP_PKEY_ED25519 ? "" : fmt::format("a key of type {}", OBJ_nid2ln(type_));
  }
  if (curve_ == NID_undef) {
    return "a key on a curve that is not named";
  }
  if (goCurve(curve_) == nullptr) {
    return fmt::format("a key on the curve {}", OBJ_nid2sn(curve_));
  }
  return bytes_.starts_with('\x04') ? "" : "a compressed key";
}

std::string PublicKey::whyCannotSign() const {
  if (modulusBits_ > maxRsaBits) {
    return fmt::format("an RSA key of {} bits, over certkeeper's limit of {}", modulusBits_, maxRsaBits);
  }
  const auto kind = unsupportedKind();
  return kind.empty() ? "" : kind + ", which Go refuses";
}

std::string PublicKey::whyCannotServe() const {
  return curve_ == NID_secp224r1 ? "a key on the curve P-224, which Go refuses in TLS" : whyCannotSign();
}

bool PublicKey::isOnItsCurve() const {
  const EC_GROUP* group = goCurve(curve_);
  const openssl::Handle<EC_POINT, EC_POINT_free> point(EC_POINT_new(group));
  return point && EC_POINT_oct2point(group, point.get(), openssl::bytesOf(bytes_), bytes_.size(), nullptr) == 1;
}

bool PublicKey::isQuickToVerifyWith() const {
  constexpr std::size_t largestPoint = 133;
  if (type_ == EVP_PKEY_EC) {
    return curve_ != NID_undef && bytes_.size() <= (bytes_.starts_with('\x04') ? largestPoint : (largestPoint / 2) + 1);
  }
  // OpenSSL itself refuses a large modulus at once.
  return type_ == EVP_PKEY_ED25519 || type_ == EVP_PKEY_ED448 || (exponentBits_ > 0 && exponentBits_ <= 64);
}

} // namespace certkeeper::pki
