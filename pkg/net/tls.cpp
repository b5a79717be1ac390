#include "net/tls.hpp"

#include "async/task.hpp"
#include "base/text.hpp"

#include <boost/asio/ssl/context.hpp>

#include <cstdlib>

namespace certkeeper::net {
namespace {

namespace ssl = boost::asio::ssl;

std::string tidyPem(std::string_view text) { return join(split(toUtf8(text), '\n'), "\n") + '\n'; }

void trustSystemRoots(ssl::context& context) {
  boost::system::error_code error;
  if (std::getenv("SSL_CERT_FILE") == nullptr && std::getenv("SSL_CERT_DIR") == nullptr) {
    // A static binary knows only where the system that built it keeps its roots.
    for (const char* file : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                             "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
      context.load_verify_file(file, error);
      if (!error) {
        return;
      }
    }
  }
  context.set_default_verify_paths(error);
}

/// Like Go, skips the blocks that do not parse.
Result<> trustAuthorities(ssl::context& context, std::string_view pem) {
  constexpr std::string_view begin = "-----BEGIN CERTIFICATE-----";
  bool any = false;
  for (auto start = pem.find(begin); start != std::string_view::npos;) {
    const auto next = pem.find(begin, start + 1);
    boost::system::error_code error;
    context.add_certificate_authority(boost::asio::buffer(pem.substr(start, next - start)), error);
    any = any || !error;
    start = next;
  }
  if (!any) {
    return fail("the certificate authority holds no PEM certificate");
  }
  return {};
}

/// As in Go, the contents tell a key's encoding, whatever its label says.
bool useKey(SSL_CTX* context, const std::string& pem) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> text(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())),
                                                       BIO_free);
  unsigned char* der = nullptr;
  long length = 0;
  char* label = nullptr;
  char* headers = nullptr;
  bool used = false;
  while (!used && PEM_read_bio(text.get(), &label, &headers, &der, &length) == 1) {
    const unsigned char* position = der;
    const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
        std::string_view(label).ends_with("PRIVATE KEY") ? d2i_AutoPrivateKey(nullptr, &position, length) : nullptr,
        EVP_PKEY_free);
    used = key && SSL_CTX_use_PrivateKey(context, key.get()) == 1;
    OPENSSL_free(label);
    OPENSSL_free(headers);
    OPENSSL_clear_free(der, static_cast<std::size_t>(length));
  }
  return used && SSL_CTX_check_private_key(context) == 1;
}

Result<> presentCertificate(ssl::context& context, const std::string& certificate, const std::string& key) {
  if (key.find("ENCRYPTED PRIVATE KEY") != std::string::npos || key.find("4,ENCRYPTED") != std::string::npos) {
    return fail("the client key is encrypted; decrypt it with `openssl pkey`");
  }
  boost::system::error_code error;
  context.use_certificate_chain(boost::asio::buffer(certificate), error);
  if (error) {
    return fail("the client certificate is no usable PEM certificate: {}", error.message());
  }
  if (!useKey(context.native_handle(), key)) {
    return fail("the client key is not the PEM key of the client certificate");
  }
  return {};
}

} // namespace

Result<TlsContext> verifyingContext(const TlsMaterial& material) {
  auto context = std::make_shared<ssl::context>(ssl::context::tls_client);
  context->set_verify_mode(ssl::verify_peer);
  SSL_CTX_set_min_proto_version(context->native_handle(), TLS1_2_VERSION);
  // As in Go: any certificate that we are given is an anchor, and only alternative names count.
  auto* rules = SSL_CTX_get0_param(context->native_handle());
  X509_VERIFY_PARAM_set_flags(rules, X509_V_FLAG_PARTIAL_CHAIN);
  X509_VERIFY_PARAM_set_hostflags(rules, X509_CHECK_FLAG_NEVER_CHECK_SUBJECT | X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);

  Result<> loaded;
  if (material.authority.empty()) {
    trustSystemRoots(*context);
  } else {
    loaded = trustAuthorities(*context, tidyPem(material.authority));
  }
  if (loaded && !(material.certificate.empty() && material.key.empty())) {
    loaded = presentCertificate(*context, tidyPem(material.certificate), tidyPem(material.key));
  }
  ERR_clear_error();
  if (!loaded) {
    return loaded.error();
  }
  return context;
}

TlsContext inspectingContext() {
  auto context = std::make_shared<ssl::context>(ssl::context::tls_client);
  // A weak key is something to report, so it must not fail the handshake.
  SSL_CTX_set_security_level(context->native_handle(), 0);
  SSL_CTX_set_min_proto_version(context->native_handle(), TLS1_2_VERSION);
  SSL_CTX_set_cipher_list(context->native_handle(), "ECDHE+AESGCM:ECDHE+CHACHA20:ECDHE+AES+SHA1:!aNULL");
  SSL_CTX_set1_groups_list(context->native_handle(), "X25519:P-256:P-384:P-521");
  return context;
}

} // namespace certkeeper::net
