#pragma once

#include "controllers/certificate/objects.hpp"
#include "controllers/certificate/standing.hpp"

/// The ServingCertificate resource: what we read of it, and what we write to it.
namespace certkeeper::controllers {

inline constexpr auto withdrawFinalizer = "certkeeper.dev/withdraw";
/// On a Secret that the operator created: for which ServingCertificate.
inline constexpr auto createdForAnnotation = "certkeeper.dev/created-for";

struct Declaration {
  std::string uid;
  std::string resourceVersion;
  std::int64_t generation = 0;
  WallTime createdAt{};
  bool deleting = false;
  std::vector<std::string> finalizers;
  rotation::StringMap annotations;

  /// With both Secrets named.
  rotation::Settings settings;
  bool deletesAll = false;

  /// Its status says that it keeps the TLS Secret that it names.
  bool holdsSecret = false;
  /// Its status tells of a leaf, so that calls may depend on it.
  bool issued = false;
  /// Stands for the status, apart from the time of the Ready condition.
  std::size_t statusHash = 0;
  std::string readyStatus;
  std::string readySince;

  [[nodiscard]] bool hasFinalizer() const;
};

[[nodiscard]] Declaration readDeclaration(const kube::Json& object);

/// Why a certificate is not kept at all.
struct Obstacle {
  std::string reason;
  std::string message;

  bool operator==(const Obstacle&) const = default;
};

[[nodiscard]] kube::Json statusOf(const Declaration& declaration, const Standing& standing);
[[nodiscard]] kube::Json statusOf(const Declaration& declaration, const Obstacle& obstacle);

[[nodiscard]] std::size_t statusHashOf(kube::Json status);
/// A guarded merge patch to this status.
[[nodiscard]] kube::Json statusPatch(const Declaration& declaration, kube::Json status, WallTime now);
/// The same for an excluded certificate, whose status keeps all but its condition.
[[nodiscard]] kube::Json exclusionPatch(const Declaration& declaration, const Obstacle& obstacle, WallTime now);
[[nodiscard]] kube::Json finalizerPatch(const Declaration& declaration, bool wanted);
[[nodiscard]] kube::Json ownerReference(const std::string& name, const Declaration& declaration);

/// What a Secret is to a certificate.
enum class SecretUse {
  Tls,
  /// Another certificate needs it, so it must outlive this one.
  Shared,
  Other,
};

/// A guarded strategic merge patch that makes the certificate an owner of a Secret that was created for it, or no
/// longer one, as its deletion policy asks, and marks its TLS Secret as its own. Empty if nothing needs to change.
[[nodiscard]] std::optional<kube::Json> ownershipPatch(const std::string& name, const Declaration& declaration,
                                                       const StoredSecret& secret, SecretUse use);

} // namespace certkeeper::controllers
