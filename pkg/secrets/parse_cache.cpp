#include "secrets/parse_cache.hpp"

namespace certkeeper::secrets {

const Result<pki::Bundle>& ParseCache::bundle(std::string_view text) {
  const auto found = bundles_.find(text);
  return found != bundles_.end() ? found->second : bundles_.emplace(text, pki::parseBundle(text)).first->second;
}

const Result<pki::PrivateKey>& ParseCache::key(std::string_view text) {
  const auto found = keys_.find(text);
  return found != keys_.end() ? found->second : keys_.emplace(text, pki::PrivateKey::parse(text)).first->second;
}

void ParseCache::know(const pki::Certificate& certificate) {
  bundles_.emplace(certificate.pem(), pki::Bundle{.certificates = {certificate}, .readByGo = {certificate}});
}

void ParseCache::know(std::string pem, const pki::PrivateKey& key) { keys_.emplace(std::move(pem), key); }

void ParseCache::trim(bool moreWorkWaits) {
  constexpr std::size_t maxBytes = std::size_t{96} * 1024;
  std::size_t bytes = 0;
  for (const auto& [text, bundle] : bundles_) {
    bytes += text.size();
  }
  for (const auto& [text, key] : keys_) {
    bytes += text.size();
  }
  if (!moreWorkWaits || bytes > maxBytes) {
    bundles_.clear();
    keys_.clear();
  }
}

} // namespace certkeeper::secrets
