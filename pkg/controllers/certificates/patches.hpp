#pragma once

#include "api/serving_certificate.hpp"
#include "reconcile/certificate_status.hpp"
#include "reconcile/objects.hpp"

/// The patches that the operator sends to a ServingCertificate and to its Secrets' metadata.
namespace certkeeper::controllers {

/// Why the operator does not reconcile a certificate at all.
struct NotReadyReason {
  std::string reason;
  std::string message;

  bool operator==(const NotReadyReason&) const = default;
};

struct Condition {
  std::string type;
  bool holds = false;
  std::string reason;
  std::string message;
};

/// `others` follow the Ready condition.
[[nodiscard]] Json statusOf(const api::ServingCertificate& resource, const reconcile::CertificateStatus& current,
                            const std::vector<Condition>& others);
[[nodiscard]] Json statusOf(const api::ServingCertificate& resource, const NotReadyReason& notReady);

/// A guarded merge patch to this status.
[[nodiscard]] Json statusPatch(const api::ServingCertificate& resource, Json status, WallTime now);
/// The same for an excluded certificate, whose status keeps all but its condition.
[[nodiscard]] Json exclusionPatch(const api::ServingCertificate& resource, const NotReadyReason& notReady,
                                  WallTime now);
[[nodiscard]] Json finalizerPatch(const api::ServingCertificate& resource, bool wanted);
[[nodiscard]] Json ownerReference(const std::string& name, const api::ServingCertificate& resource);

/// What a Secret is to a certificate.
enum class SecretUse {
  Tls,
  /// Another certificate needs it, so it must outlive this one.
  Shared,
  Other,
};

/// A guarded strategic merge patch that makes the certificate an owner of a Secret that was created for it, or no
/// longer one, as its deletion policy asks, and marks its TLS Secret as its own. Empty if nothing needs to change.
[[nodiscard]] std::optional<Json> ownershipPatch(const std::string& name, const api::ServingCertificate& resource,
                                                 const reconcile::StoredSecret& secret, SecretUse use);

} // namespace certkeeper::controllers
