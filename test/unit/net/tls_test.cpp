#include "net/tls.hpp"

#include "pki/issue.hpp"
#include "support/catch.hpp"

#include <openssl/ssl.h>

namespace certkeeper::net {
namespace {

/// Calls the check as OpenSSL does in a handshake.
bool acceptsPresented(const TlsContext& context, const pki::Certificate& leaf, const std::string& name, WallTime now) {
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> settings(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  const std::unique_ptr<SSL, decltype(&SSL_free)> session(SSL_new(settings.get()), SSL_free);
  const std::unique_ptr<X509_STORE_CTX, decltype(&X509_STORE_CTX_free)> store(X509_STORE_CTX_new(),
                                                                              X509_STORE_CTX_free);
  const auto* position = reinterpret_cast<const unsigned char*>(leaf.der().data());
  auto* presented = sk_X509_new_null();
  sk_X509_push(presented, d2i_X509(nullptr, &position, static_cast<long>(leaf.der().size())));
  X509_STORE_CTX_set0_untrusted(store.get(), presented);
  X509_STORE_CTX_set_ex_data(store.get(), SSL_get_ex_data_X509_STORE_CTX_idx(), session.get());
  const ChainCheck check(session.get(), context, name, now);
  const bool accepted = ChainCheck::run(store.get(), nullptr) == 1;
  sk_X509_pop_free(presented, X509_free);
  return accepted;
}

} // namespace

TEST_CASE("each handshake is verified, whatever chain was accepted before") {
  const WallTime now(std::chrono::years(55));
  const auto key = pki::PrivateKey::generate(pki::KeyAlgorithm::EcdsaP256);
  const auto otherKey = pki::PrivateKey::generate(pki::KeyAlgorithm::EcdsaP256);
  const auto ca = *pki::issueCa(key, "shop/ca", now, now + 9h);
  const auto otherCa = *pki::issueCa(otherKey, "shop/ca", now, now + 9h);
  const auto leafFrom = [&](const pki::Certificate& signer, const pki::PrivateKey& signerKey) {
    return *pki::issueLeaf(key, signer, signerKey, {"api"}, {}, now, now + 1h);
  };
  const auto leaf = leafFrom(ca, key);
  const auto context = anonymousContext(trustRoots({ca}));

  REQUIRE(acceptsPresented(context, leaf, "api", now));
  CHECK(context->lastChain == pki::Certificates{leaf});
  CHECK(acceptsPresented(context, leaf, "api", now));
  CHECK_FALSE(acceptsPresented(context, leaf, "api", now + 2h));
  CHECK_FALSE(acceptsPresented(context, leaf, "other", now));
  CHECK_FALSE(acceptsPresented(context, leafFrom(otherCa, otherKey), "api", now));
  CHECK(acceptsPresented(context, leafFrom(ca, key), "api", now));
}

} // namespace certkeeper::net
