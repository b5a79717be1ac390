#pragma once

#include "api/ca_grant.hpp"
#include "api/settings.hpp"

/// The resource `certkeeper.dev/v1alpha1` ServingCertificate.
namespace certkeeper::api {

inline const kube::Resource servingCertificates{"certkeeper.dev", "v1alpha1", "servingcertificates",
                                                "ServingCertificate", true};
inline constexpr auto withdrawFinalizer = "certkeeper.dev/withdraw";
/// A Service asks for a ServingCertificate with this annotation, and the operator gives that one this label.
inline constexpr auto tlsSecretAnnotation = "certkeeper.dev/tls-secret";
inline constexpr auto forServiceLabel = "certkeeper.dev/for-service";
inline constexpr std::size_t maxTargetsInStatus = 100;

/// `spec.publishCa`. An empty name asks for no object of that kind.
struct CaPublication {
  std::string configMap;
  kube::LabelSelector namespaceSelector;
  std::string clusterTrustBundle;
};

/// What a certificate offers to other namespaces.
struct CaDistribution {
  std::optional<Result<CaGrant>> share;
  std::optional<Result<CaPublication>> publish;
  /// The conditions in its status.
  Json conditions;
};

struct ServingCertificate {
  std::string uid;
  std::string resourceVersion;
  std::int64_t generation = 0;
  WallTime createdAt{};
  bool deleting = false;
  std::vector<std::string> finalizers;
  secrets::StringMap annotations;
  /// The result of `secrets::requestersOf`.
  secrets::StringMap requesters;

  /// The names of both Secrets are filled in.
  Settings settings;
  bool deletesSecrets = false;
  /// Null unless the spec has `shareCa` or `publishCa`.
  std::shared_ptr<const CaDistribution> distribution;

  /// Its status says that it owns the TLS Secret that it names.
  bool holdsSecret = false;
  /// Its status reports a leaf, so calls may depend on it.
  bool issued = false;
  /// The result of `statusHashOf`.
  std::size_t statusHash = 0;
  std::string readyStatus;
  std::string readySince;

  [[nodiscard]] bool hasFinalizer() const;
  /// These two are null if the field is absent or has a mistake.
  [[nodiscard]] const CaGrant* grant() const;
  [[nodiscard]] const CaPublication* publication() const;
};

[[nodiscard]] ServingCertificate readServingCertificate(const Json& object);

/// Hashes a status, apart from the times of its conditions.
[[nodiscard]] std::size_t statusHashOf(Json status);

/// `Policy::spread` of the ServingCertificate `namespace/name`. Every process gets the same, so a restart changes no
/// renewal time.
[[nodiscard]] double spreadOf(const std::string& key);

} // namespace certkeeper::api
