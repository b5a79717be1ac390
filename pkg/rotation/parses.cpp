#include "rotation/parses.hpp"

namespace certkeeper::rotation {

const Result<pki::Bundle>& Parses::bundle(std::string_view text) {
  const auto found = bundles_.find(text);
  return found != bundles_.end() ? found->second : bundles_.emplace(text, pki::parseBundle(text)).first->second;
}

const Result<pki::PrivateKey>& Parses::key(std::string_view text) {
  const auto found = keys_.find(text);
  return found != keys_.end() ? found->second : keys_.emplace(text, pki::PrivateKey::parse(text)).first->second;
}

void Parses::know(const pki::Certificate& certificate) {
  bundles_.emplace(certificate.pem(), pki::Bundle{.certificates = {certificate}, .readByGo = {certificate}});
}

void Parses::know(std::string pem, const pki::PrivateKey& key) { keys_.emplace(std::move(pem), key); }

} // namespace certkeeper::rotation
