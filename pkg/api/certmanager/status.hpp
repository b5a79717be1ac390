#pragma once

#include "api/certmanager/resources.hpp"
#include "secrets/observe.hpp"

/// The status and the conditions that cert-manager's clients expect.
namespace certkeeper::certmanager {

inline constexpr auto readyCondition = "Ready";
inline constexpr auto issuingCondition = "Issuing";

struct Cause {
  /// In CamelCase.
  std::string reason;
  std::string message;

  bool operator==(const Cause&) const = default;
};

struct StoredCertificate {
  rotation::Fingerprint id;
  WallTime notBefore{};
  WallTime notAfter{};
};

/// Where a Certificate stands at the end of a reconcile.
struct Progress {
  std::optional<StoredCertificate> stored;
  std::optional<WallTime> renewalTime;
  /// The stored certificate is known to be another than the status describes, even if it has the same times.
  bool replaced = false;
  /// Why the Secret needs a certificate now.
  std::optional<Cause> defect;
  /// Why the spec cannot be carried out.
  std::optional<Cause> refusal;
  /// The next certificate waits until its CA is trusted.
  bool renewing = false;
  /// The request of `renewalToken` is on record in the Secret.
  bool requestHonoured = false;
  /// What holds up the work, if anything does.
  std::string obstacle;
  /// The obstacle stays until a person acts, and is not the issuer's.
  bool failed = false;
};

/// Fills in what one plan tells: the stored certificate, its defect, and whether a renewal is under way.
[[nodiscard]] Progress progressOf(const Certificate& certificate, const secrets::Observation& observation,
                                  const rotation::Plan& plan, WallTime now);
/// The same for a Certificate that cannot be planned, as when its issuer is missing. A certificate that was reported
/// as Ready stays so until it expires. `secret` is null if it does not exist.
[[nodiscard]] Progress progressOf(const Certificate& certificate, const secrets::SecretData* secret, WallTime now);

/// For a Certificate whose renewal is disabled: says so if its certificate matches the spec and has expired. The
/// planner would replace it, although it is meant to end.
[[nodiscard]] std::optional<Cause> lapseOf(const secrets::Spec& spec, const secrets::SecretData& secret, WallTime now);

/// The pair is stored even while a keystore's password cannot be read, but that does not make the Certificate Ready.
[[nodiscard]] std::optional<Cause> missingKeystore(const secrets::Spec& spec, const secrets::SecretData& secret);

[[nodiscard]] Status nextStatus(const Certificate& certificate, const Progress& progress, WallTime now);

/// If another client, such as `cmctl renew`, has set Issuing=True, returns the token of that request. The token depends
/// on the object alone, so a restart does not issue twice. It is empty if there is no such request.
[[nodiscard]] std::string renewalToken(const Certificate& certificate);

/// The Ready condition of an issuer that we serve.
struct IssuerVerdict : Cause {
  bool ready = false;
};

/// `secret` is what a `ca` issuer finds at `secretRef`.
[[nodiscard]] IssuerVerdict judgeIssuer(const Issuer& issuer, const kube::ObjectRef& secretRef,
                                        const secrets::SecretView& secret);
[[nodiscard]] Status nextStatus(const Issuer& issuer, const IssuerVerdict& verdict, WallTime now);

} // namespace certkeeper::certmanager
