#pragma once

#include "api/certmanager/resources.hpp"
#include "pki/certificate.hpp"

/// The annotations of cert-manager's CA injector.
namespace certkeeper::certmanager {

inline constexpr auto injectFromAnnotation = "cert-manager.io/inject-ca-from";
inline constexpr auto injectFromSecretAnnotation = "cert-manager.io/inject-ca-from-secret";
inline constexpr auto injectApiServerCaAnnotation = "cert-manager.io/inject-apiserver-ca";
/// A Secret must have this, with the value "true", before an object may name it.
inline constexpr auto allowInjectionAnnotation = "cert-manager.io/allow-direct-injection";

/// Where an object wants its CA bundle from.
struct CaSource {
  enum class Kind { None, Certificate, Secret, ApiServer };

  Kind kind = Kind::None;
  std::string ns;
  std::string name;

  bool operator==(const CaSource&) const = default;
};

/// Reads an object's annotations. If it has several, a Secret comes before a Certificate, and the API server last.
[[nodiscard]] Result<CaSource> caSourceOf(const Json& object);

[[nodiscard]] bool allowsDirectInjection(const secrets::SecretData& secret);

/// Returns the bundle that holds the CAs of `present` and then those of `source`, without duplicates and expired ones.
/// A server may still need any CA that is there. The result is empty if `present` needs no change.
[[nodiscard]] std::optional<std::string> mergeBundle(std::string_view present, const pki::Certificates& source,
                                                     WallTime now);

} // namespace certkeeper::certmanager
