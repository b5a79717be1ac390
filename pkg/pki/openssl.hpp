#pragma once

#include <openssl/asn1.h>
#include <openssl/crypto.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/x509.h>

#include <memory>
#include <string>
#include <string_view>

/// Owning handles and conversions for OpenSSL, private to this package.
namespace certkeeper::pki::openssl {

template <auto Release>
struct Deleter {
  template <class T>
  void operator()(T* object) const {
    Release(object);
  }
};

template <class T, auto Release>
using Handle = std::unique_ptr<T, Deleter<Release>>;

inline void freeBuffer(unsigned char* buffer) { OPENSSL_free(buffer); }
inline void freeSequence(ASN1_SEQUENCE_ANY* sequence) { sk_ASN1_TYPE_pop_free(sequence, ASN1_TYPE_free); }

using Bio = Handle<BIO, BIO_free>;
using BigNumber = Handle<BIGNUM, BN_clear_free>;
using Buffer = Handle<unsigned char, freeBuffer>;
using Key = Handle<EVP_PKEY, EVP_PKEY_free>;
using RawCertificate = Handle<X509, X509_free>;
using Sequence = Handle<ASN1_SEQUENCE_ANY, freeSequence>;

/// Empties the thread's error queue at the end of a scope. A stale error there would fail the next TLS call.
class ErrorScope {
public:
  ErrorScope() = default;
  ErrorScope(const ErrorScope&) = delete;
  ErrorScope& operator=(const ErrorScope&) = delete;
  ~ErrorScope() { ERR_clear_error(); }
};

/// The reason of the first error in the queue.
[[nodiscard]] std::string firstError();

/// Throws on failure. Use it for calls that fail only when memory or randomness runs out.
void require(bool succeeded, std::string_view operation);

[[nodiscard]] inline const unsigned char* bytesOf(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}
[[nodiscard]] std::string_view view(const unsigned char* bytes, long length);
[[nodiscard]] std::string_view view(const ASN1_STRING* string);
/// A string of any ASN.1 type as UTF-8. It is empty if the string is malformed.
[[nodiscard]] std::string utf8(const ASN1_STRING* string);
[[nodiscard]] bool isUtf8(std::string_view text);
[[nodiscard]] std::string contents(BIO* memory);
/// The short name of an object identifier, or its numbers if it has none.
[[nodiscard]] std::string objectName(const ASN1_OBJECT* object);

/// The length of the DER SEQUENCE at the start of `der`, or 0 if no whole one is there.
[[nodiscard]] std::size_t sequenceLength(std::string_view der);
/// The members of the SEQUENCE at the start of `der`, or null.
[[nodiscard]] Sequence parseSequence(std::string_view der);

/// Parses a certificate but not its public key, which takes OpenSSL 0.3 ms to decode.
[[nodiscard]] RawCertificate parseStructure(std::string_view der);
[[nodiscard]] RawCertificate parseWithKey(std::string_view der);

[[nodiscard]] std::string randomBytes(std::size_t count);
/// Only for the formats that require it.
[[nodiscard]] std::string sha1(std::string_view bytes);
[[nodiscard]] std::string sha256(std::string_view bytes);
[[nodiscard]] std::string hex(std::string_view bytes);

} // namespace certkeeper::pki::openssl
