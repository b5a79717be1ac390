#pragma once

#include "kube/resource.hpp"
#include "secrets/stored.hpp"

#include <array>

/// The resources of `cert-manager.io/v1` that we serve, as the operator caches them.
namespace certkeeper::certmanager {

inline constexpr auto apiGroup = "cert-manager.io";
inline const kube::Resource certificates{apiGroup, "v1", "certificates", "Certificate", true};
inline const kube::Resource issuers{apiGroup, "v1", "issuers", "Issuer", true};
inline const kube::Resource clusterIssuers{apiGroup, "v1", "clusterissuers", "ClusterIssuer", false};

/// Names the Certificate for which a Secret was written.
inline constexpr auto certificateNameAnnotation = "cert-manager.io/certificate-name";

/// The Leases of cert-manager's controller and of its CA injector.
inline constexpr std::array leaseNames{"cert-manager-controller", "cert-manager-cainjector-leader-election"};

struct Condition {
  std::string type;
  std::string status;
  std::string reason;
  std::string message;
  std::string lastTransitionTime;
  std::int64_t observedGeneration = 0;

  bool operator==(const Condition&) const = default;
};

/// The status of a Certificate. An issuer's has only conditions.
struct Status {
  std::vector<Condition> conditions;
  std::optional<WallTime> notBefore;
  std::optional<WallTime> notAfter;
  std::optional<WallTime> renewalTime;
  std::int64_t revision = 0;
  std::optional<WallTime> lastFailureTime;
  std::int64_t failedIssuanceAttempts = 0;

  /// Null if there is no condition of this type.
  [[nodiscard]] const Condition* find(std::string_view type) const;

  bool operator==(const Status&) const = default;
};

/// What the three kinds have in common.
struct Object {
  std::string ns;
  std::string name;
  std::string uid;
  std::string resourceVersion;
  std::int64_t generation = 0;
  Status status;
};

/// The values are as the user wrote them, so the kind and the group may be empty.
struct IssuerRef {
  std::string name;
  std::string kind;
  std::string group;

  /// It names a kind of another API group, which another controller serves.
  [[nodiscard]] bool isExternal() const { return !group.empty() && group != apiGroup; }

  bool operator==(const IssuerRef&) const = default;
};

struct Certificate : Object {
  WallTime createdAt{};
  bool deleting = false;
  /// The result of `secrets::ourAnnotations`.
  secrets::StringMap annotations;
  std::string secretName;
  IssuerRef issuerRef;
  /// The whole spec as JSON text, which takes a tenth of the memory of parsed JSON.
  std::string spec;
  /// The result of `secrets::requestersOf`.
  secrets::StringMap requesters;

  [[nodiscard]] kube::ObjectRef ref() const { return {certificates, ns, name}; }
  [[nodiscard]] kube::ObjectRef secret() const { return {kube::resources::secret, ns, secretName}; }
  /// The Issuer or the ClusterIssuer. It means nothing if `issuerRef` is external.
  [[nodiscard]] kube::ObjectRef issuer() const;

  /// What the cache packs. A new member belongs here too.
  [[nodiscard]] auto fields() {
    return std::tie(static_cast<Object&>(*this), createdAt, deleting, annotations, secretName, issuerRef, spec,
                    requesters);
  }
};

/// An Issuer, or a ClusterIssuer if `ns` is empty.
struct Issuer : Object {
  enum class Type { SelfSigned, Ca, Other, Invalid };

  Type type = Type::Invalid;
  /// For `Other` this is the type's name, such as `acme`. For `Invalid` it is the mistake.
  std::string detail;
  std::string secretName;
  std::vector<std::string> crlDistributionPoints;
  std::vector<std::string> ocspServers;
  std::vector<std::string> issuingCertificateUrls;

  [[nodiscard]] kube::ObjectRef ref() const { return {ns.empty() ? clusterIssuers : issuers, ns, name}; }
  /// The Secret of a `ca` issuer.
  [[nodiscard]] kube::ObjectRef secret(const std::string& clusterResourceNamespace) const {
    return {kube::resources::secret, ns.empty() ? clusterResourceNamespace : ns, secretName};
  }
};

[[nodiscard]] Certificate readCertificate(const Json& object);
[[nodiscard]] Issuer readIssuer(const Json& object);

/// A guarded merge patch that gives the object this status.
[[nodiscard]] Json statusPatch(const Certificate& certificate, const Status& status);
[[nodiscard]] Json statusPatch(const Issuer& issuer, const Status& status);

/// Whether the Secret says that it was written for this Certificate.
[[nodiscard]] bool isSecretOf(const secrets::SecretData& secret, const Certificate& certificate);

/// Of several Certificates that name one Secret, returns the one that may write it: the one that the Secret names, or
/// else the oldest. `secret` is null if it does not exist. The result is null if there are no claimants.
[[nodiscard]] const Certificate* ownerAmong(const std::vector<const Certificate*>& claimants,
                                            const secrets::SecretData* secret);

} // namespace certkeeper::certmanager
