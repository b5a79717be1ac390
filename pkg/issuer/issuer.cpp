#include "issuer/issuer.hpp"

#include "pki/constraint_text.hpp"
#include "pki/issue.hpp"

namespace certkeeper::issuer {
namespace {

Result<pki::Certificate> certify(const Request& request, const pki::PrivateKey& key) {
  const auto& [signer, caSecret, profile, now, notAfter, keptKey] = request;
  if (signer) {
    // Every client would refuse such a certificate, for its other names too.
    for (const auto& ca : signer->chain) {
      if (const auto cause = pki::explainViolations(ca.nameConstraints(), profile.names); !cause.empty()) {
        return fail("its CA has {}", cause);
      }
    }
    return pki::issue(profile, key, signer->chain.front(), signer->key, now, notAfter);
  }
  return caSecret.empty() ? pki::issueSelfSigned(profile, key, now, notAfter)
                          : pki::issueCa(key, caSecret, now, notAfter, profile.nameConstraints);
}

class LocalIssuer : public Issuer {
public:
  Task<Result<pki::Certificates>> sign(Request request, pki::PrivateKey key) override {
    co_return signLocally(request, key);
  }
  [[nodiscard]] bool suspends() const override { return false; }
};

} // namespace

bool Request::isMetBy(const Request& earlier) const {
  const auto chainOf = [](const Request& request) {
    return request.signer ? request.signer->chain : pki::Certificates();
  };
  const auto keyOf = [](const Request& request) { return request.keptKey ? request.keptKey->publicKeyId() : ""; };
  return chainOf(*this) == chainOf(earlier) && keyOf(*this) == keyOf(earlier) && caSecret == earlier.caSecret &&
         profile == earlier.profile && now < earlier.notAfter;
}

Result<pki::Certificates> signLocally(const Request& request, const pki::PrivateKey& key) {
  const auto& signer = request.signer;
  const auto made = certify(request, key);
  if (!made) {
    return made.error();
  }
  auto chain = signer ? signer->chain : pki::Certificates();
  chain.insert(chain.begin(), *made);
  return chain;
}

Issuer& local() {
  static LocalIssuer issuer;
  return issuer;
}

bool isSlow(pki::KeyAlgorithm algorithm) { return pki::isRsa(algorithm); }

Task<pki::PrivateKey> generateKey(async::Loop& loop, pki::KeyAlgorithm algorithm) {
  if (!isSlow(algorithm)) {
    co_return pki::PrivateKey::generate(algorithm);
  }
  // The result is shared, since a shutdown may destroy this coroutine before the thread is done.
  const auto key = std::make_shared<std::optional<pki::PrivateKey>>();
  const std::function<void()> generate = [key, algorithm] { *key = pki::PrivateKey::generate(algorithm); };
  co_await loop.offload(generate);
  co_return **key;
}

} // namespace certkeeper::issuer
