#include "controllers/mounts/pod_annotation.hpp"

#include "kube/pod.hpp"
#include "pki/bundle.hpp"
#include "pki/digest.hpp"
#include "secrets/derived.hpp"

namespace certkeeper::controllers {
namespace {

constexpr std::size_t longestAnnotationName = 63;
constexpr std::size_t shortHashDigits = 16;

std::string shortHash(std::string_view text) { return pki::sha256Hex(text).substr(0, shortHashDigits); }

} // namespace

std::string mountAnnotation(const std::string& secret) {
  const auto name = secret.size() <= longestAnnotationName
                        ? secret
                        : secret.substr(0, longestAnnotationName - shortHashDigits - 1) + '_' + shortHash(secret);
  return "mounts.certkeeper.dev/" + name;
}

std::string publicDigest(const secrets::StringMap& data, const rotation::SecretKeys& keys) {
  std::string text;
  for (const auto& [name, value] : data) {
    text += name + '\n';
    if (name == keys.certificate || name == keys.bundle) {
      // In a user's own Secret, these files may hold the key too.
      const auto certificates = pki::parseCertificates(value);
      text += certificates ? pki::encodeBundle(*certificates) : "";
    } else if (name == secrets::pkcs12TruststoreKey || name == secrets::jksTruststoreKey) {
      // The keystore holds the key and must not be hashed. The truststore reveals a password change just as well.
      text += value;
    }
  }
  return shortHash(text);
}

secrets::StringMap staleAnnotations(const Json& pod, const secrets::StringMap& digests) {
  secrets::StringMap stale;
  for (const auto& secret : kube::secretsMountedBy(pod)) {
    if (const auto digest = digests.find(secret); digest != digests.end()) {
      if (auto key = mountAnnotation(secret); stringAt(pod, {"metadata", "annotations", key}) != digest->second) {
        stale.emplace(std::move(key), digest->second);
      }
    }
  }
  return stale;
}

} // namespace certkeeper::controllers
