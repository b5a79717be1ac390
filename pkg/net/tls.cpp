#include "net/tls.hpp"

#include "async/task.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "pki/bundle.hpp"
#include "pki/verify.hpp"

#include <boost/asio/ssl/context.hpp>

#include <cstdlib>
#include <filesystem>

namespace certkeeper::net {
namespace {

namespace ssl = boost::asio::ssl;

std::string tidyPem(std::string_view text) { return join(split(toUtf8(text), '\n'), "\n") + '\n'; }

std::vector<std::string> pathsFrom(const char* variable, std::vector<std::string> defaults) {
  const char* value = std::getenv(variable);
  return value != nullptr && *value != '\0' ? split(value, ':') : std::move(defaults);
}

/// Returns whether the file holds any certificate.
bool addRoots(const std::string& file, pki::Certificates& roots) {
  const auto text = readFile(file);
  const auto found = text ? pki::parseCertificates(*text) : text.error();
  for (const auto& root : found ? *found : pki::Certificates()) {
    if (std::ranges::find(roots, root) == roots.end()) {
      roots.push_back(root);
    }
  }
  return found.has_value();
}

int chainCheckIndex() {
  static const int index = SSL_get_ex_new_index(0, nullptr, nullptr, nullptr, nullptr);
  return index;
}

/// An unreadable certificate fails the whole chain: skipping the leaf would verify a key that the server never proved.
Result<pki::Certificates> readChain(const STACK_OF(X509) * presented, const pki::Certificates& known) {
  pki::Certificates chain;
  for (int i = 0; i < sk_X509_num(presented); ++i) {
    const X509* raw = sk_X509_value(presented, i);
    std::string der(static_cast<std::size_t>(std::max(i2d_X509(raw, nullptr), 0)), '\0');
    auto* position = reinterpret_cast<unsigned char*>(der.data());
    std::optional<pki::Certificate> certificate;
    if (!der.empty() && i2d_X509(raw, &position) > 0) {
      const auto same = std::ranges::find(known, der, &pki::Certificate::der);
      certificate = same != known.end() ? *same : pki::Certificate::fromDer(der);
    }
    if (!certificate) {
      return fail("certificate {} of its chain cannot be parsed", i + 1);
    }
    chain.push_back(*certificate);
  }
  if (chain.empty()) {
    return fail("it presents no certificate");
  }
  return chain;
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
    return fail("the client certificate is not a usable PEM certificate: {}", error.message());
  }
  if (!useKey(context.native_handle(), key)) {
    return fail("the client key is not the PEM key of the client certificate");
  }
  return {};
}

} // namespace

ChainCheck::ChainCheck(ssl_st* session, TlsContext context, std::string serverName, WallTime now)
    : session_(session), context_(std::move(context)), serverName_(std::move(serverName)), now_(now) {
  SSL_up_ref(session_);
  SSL_set_ex_data(session_, chainCheckIndex(), this);
}

ChainCheck::~ChainCheck() {
  SSL_set_ex_data(session_, chainCheckIndex(), nullptr);
  SSL_free(session_);
}

int ChainCheck::run(x509_store_ctx_st* store, void* /*unused*/) {
  const auto* session = static_cast<SSL*>(X509_STORE_CTX_get_ex_data(store, SSL_get_ex_data_X509_STORE_CTX_idx()));
  auto* self = static_cast<ChainCheck*>(SSL_get_ex_data(session, chainCheckIndex()));
  if (self != nullptr && self->context_->verify) {
    const auto& client = *self->context_;
    const auto chain = readChain(X509_STORE_CTX_get0_untrusted(store), client.lastChain);
    self->verdict_ = chain ? client.verify(*chain, self->serverName_, self->now_) : chain.error();
    if (self->verdict_) {
      client.lastChain = *chain;
    }
  }
  const bool trusted = self != nullptr && self->context_->verify && self->verdict_.has_value();
  X509_STORE_CTX_set_error(store, trusted ? X509_V_OK : X509_V_ERR_CERT_REJECTED);
  return trusted ? 1 : 0;
}

Verifier trustRoots(pki::Certificates roots) {
  return [roots = std::move(roots)](const pki::Certificates& chain, const std::string& name, WallTime now) -> Result<> {
    if (!chain.front().covers(name)) {
      return fail("its certificate is not valid for the name {}", quote(name));
    }
    const auto verified = pki::verifyServer(chain, roots, name, now);
    return verified ? Result<>() : fail("its certificate is not trusted: {}", verified.error().message);
  };
}

pki::Certificates systemRoots() {
  namespace fs = std::filesystem;
  pki::Certificates roots;
  for (const auto& file :
       pathsFrom("SSL_CERT_FILE", {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                                   "/etc/ssl/ca-bundle.pem", "/etc/pki/tls/cacert.pem",
                                   "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/cert.pem"})) {
    if (addRoots(file, roots)) {
      break;
    }
  }
  for (const auto& folder : pathsFrom("SSL_CERT_DIR", {"/etc/ssl/certs", "/etc/pki/tls/certs"})) {
    std::error_code error;
    for (fs::directory_iterator entry(folder, error); entry != fs::directory_iterator(); entry.increment(error)) {
      if (entry->is_regular_file(error)) {
        addRoots(entry->path(), roots);
      }
    }
  }
  return roots;
}

TlsContext anonymousContext(Verifier verify) {
  auto context = std::make_shared<ssl::context>(ssl::context::tls_client);
  auto* native = context->native_handle();
  // Debian's default, level 2, refuses the RSA keys of 1,024 bits that Go accepts.
  SSL_CTX_set_security_level(native, 1);
  SSL_CTX_set_min_proto_version(native, TLS1_2_VERSION);
  SSL_CTX_set_cipher_list(native, "ECDHE+AESGCM:ECDHE+CHACHA20:ECDHE+AES+SHA1:!aNULL");
  SSL_CTX_set1_groups_list(native, "X25519:P-256:P-384:P-521");
  // Go never renegotiates, so it does not ask a server to support secure renegotiation.
  SSL_CTX_set_options(native, SSL_OP_NO_RENEGOTIATION | SSL_OP_LEGACY_SERVER_CONNECT);
  SSL_CTX_set_verify(native, SSL_VERIFY_PEER, nullptr);
  SSL_CTX_set_cert_verify_callback(native, ChainCheck::run, nullptr);
  return std::make_shared<TlsClient>(TlsClient{std::move(context), std::move(verify)});
}

Result<TlsContext> verifyingContext(const TlsMaterial& material) {
  auto roots = material.authority.empty() ? systemRoots() : pki::parseCertificates(material.authority);
  if (!roots) {
    return fail("the certificate authority {}", roots.error().message);
  }
  auto context = anonymousContext(trustRoots(std::move(*roots)));
  if (!material.certificate.empty() || !material.key.empty()) {
    const auto loaded = presentCertificate(*context->openssl, tidyPem(material.certificate), tidyPem(material.key));
    ERR_clear_error();
    if (!loaded) {
      return loaded.error();
    }
  }
  return context;
}

TlsContext inspectingContext(const std::vector<std::string>& alpnProtocols) {
  auto context = anonymousContext(nullptr);
  context->openssl->set_verify_mode(ssl::verify_none);
  // A weak key is something to report, so it must not fail the handshake.
  SSL_CTX_set_security_level(context->openssl->native_handle(), 0);
  std::vector<unsigned char> offered;
  for (const auto& protocol : alpnProtocols) {
    offered.push_back(static_cast<unsigned char>(protocol.size()));
    offered.insert(offered.end(), protocol.begin(), protocol.end());
  }
  SSL_CTX_set_alpn_protos(context->openssl->native_handle(), offered.data(), static_cast<unsigned>(offered.size()));
  return context;
}

} // namespace certkeeper::net
