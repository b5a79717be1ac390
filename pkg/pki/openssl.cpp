#include "pki/openssl.hpp"

#include "pki/digest.hpp"

#include <fmt/format.h>
#include <openssl/provider.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include <array>
#include <stdexcept>

namespace certkeeper::pki::openssl {
namespace {

/// Choosing a key decoder is the slowest part of reading a certificate. In this context OpenSSL finds none.
OSSL_LIB_CTX* libraryWithoutAlgorithms() {
  static const struct Library {
    OSSL_LIB_CTX* context = OSSL_LIB_CTX_new();
    OSSL_PROVIDER* provider = context == nullptr ? nullptr : OSSL_PROVIDER_load(context, "null");
  } library;
  require(library.provider != nullptr, "load the null provider");
  return library.context;
}

} // namespace

std::string firstError() {
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  return reason == nullptr ? "no reason given" : reason;
}

void require(bool succeeded, std::string_view operation) {
  if (!succeeded) {
    throw std::runtime_error(fmt::format("OpenSSL could not {}: {}", operation, firstError()));
  }
}

std::string_view view(const unsigned char* bytes, long length) {
  if (bytes == nullptr || length <= 0) {
    return {};
  }
  return {reinterpret_cast<const char*>(bytes), static_cast<std::size_t>(length)};
}

std::string_view view(const ASN1_STRING* string) {
  return string == nullptr ? std::string_view() : view(ASN1_STRING_get0_data(string), ASN1_STRING_length(string));
}

std::string utf8(const ASN1_STRING* string) {
  unsigned char* text = nullptr;
  const int length = ASN1_STRING_to_UTF8(&text, string);
  const Buffer owner(text);
  return std::string(view(text, length));
}

bool isUtf8(std::string_view text) {
  const ErrorScope errors;
  return text.empty() || ASN1_mbstring_copy(nullptr, bytesOf(text), static_cast<int>(text.size()), MBSTRING_UTF8,
                                            B_ASN1_UTF8STRING) > 0;
}

std::string contents(BIO* memory) {
  unsigned char* bytes = nullptr;
  const long length = BIO_get_mem_data(memory, &bytes);
  return std::string(view(bytes, length));
}

std::string objectName(const ASN1_OBJECT* object) {
  if (const int nid = OBJ_obj2nid(object); nid != NID_undef) {
    return OBJ_nid2sn(nid);
  }
  std::array<char, 128> digits{};
  OBJ_obj2txt(digits.data(), digits.size(), object, 1);
  return digits.data();
}

std::size_t sequenceLength(std::string_view der) {
  const ErrorScope errors;
  const unsigned char* position = bytesOf(der);
  long length = 0;
  int tag = 0;
  int tagClass = 0;
  if (der.empty() ||
      ASN1_get_object(&position, &length, &tag, &tagClass, static_cast<long>(der.size())) != V_ASN1_CONSTRUCTED ||
      tag != V_ASN1_SEQUENCE || tagClass != V_ASN1_UNIVERSAL) {
    return 0;
  }
  return static_cast<std::size_t>(position - bytesOf(der) + length);
}

Sequence parseSequence(std::string_view der) {
  const ErrorScope errors;
  const unsigned char* position = bytesOf(der);
  return Sequence(d2i_ASN1_SEQUENCE_ANY(nullptr, &position, static_cast<long>(der.size())));
}

RawCertificate parseStructure(std::string_view der) {
  const unsigned char* position = bytesOf(der);
  return RawCertificate(reinterpret_cast<X509*>(ASN1_item_d2i_ex(
      nullptr, &position, static_cast<long>(der.size()), ASN1_ITEM_rptr(X509), libraryWithoutAlgorithms(), nullptr)));
}

RawCertificate parseWithKey(std::string_view der) {
  const unsigned char* position = bytesOf(der);
  return RawCertificate(d2i_X509(nullptr, &position, static_cast<long>(der.size())));
}

std::string randomBytes(std::size_t count) {
  std::string bytes(count, '\0');
  require(RAND_bytes(reinterpret_cast<unsigned char*>(bytes.data()), static_cast<int>(count)) == 1,
          "draw random bytes");
  return bytes;
}

std::string sha1(std::string_view bytes) {
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  require(SHA1(bytesOf(bytes), bytes.size(), digest.data()) != nullptr, "compute SHA-1");
  return std::string(view(digest.data(), digest.size()));
}

std::string sha256(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  // Looking the algorithm up takes longer than hashing a certificate.
  static const EVP_MD* const algorithm = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  require(EVP_Digest(bytes.data(), bytes.size(), digest.data(), nullptr, algorithm, nullptr) == 1, "compute SHA-256");
  return std::string(view(digest.data(), digest.size()));
}

std::string hex(std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  text.reserve(bytes.size() * 2);
  for (const char byte : bytes) {
    text += digits[static_cast<unsigned char>(byte) >> 4U];
    text += digits[static_cast<unsigned char>(byte) & 0xFU];
  }
  return text;
}

} // namespace certkeeper::pki::openssl

std::string certkeeper::pki::sha256Hex(std::string_view bytes) { return openssl::hex(openssl::sha256(bytes)); }
