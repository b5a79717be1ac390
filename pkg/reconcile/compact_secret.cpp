#include "reconcile/compact_secret.hpp"

#include "pki/bundle.hpp"
#include "secrets/withheld_keys.hpp"

namespace certkeeper::reconcile {

CompactSecret::CompactSecret(StoredSecret secret) : rest_(separateCertificates(std::move(secret))) {}

CompactSecret::Rest CompactSecret::separateCertificates(StoredSecret secret) {
  auto& content = secret.content;
  secrets::withholdKeys(content);
  content.annotations.erase(secrets::stateAnnotation);
  if (const auto settings = content.annotations.find(secrets::specAnnotation); settings != content.annotations.end()) {
    settings->second.clear();
  }
  std::erase_if(content.data, [this](const auto& entry) {
    const auto der = pki::compactBundle(entry.second);
    if (der) {
      certificates_.emplace_back(entry.first, *der);
    }
    return der.has_value();
  });
  return {static_cast<const StoredObject&>(secret), std::move(content), std::move(secret.ownerUids),
          std::move(secret.requesters)};
}

StoredSecret CompactSecret::metadata() const {
  auto [object, content, ownerUids, requesters] = rest_.unpack();
  return {std::move(object), std::move(content), std::move(ownerUids), std::move(requesters)};
}

StoredSecret CompactSecret::expand() const {
  auto secret = metadata();
  for (const auto& [name, der] : certificates_) {
    secret.content.data.emplace(name.view(), pki::expandBundle(der.view()));
  }
  return secret;
}

} // namespace certkeeper::reconcile
