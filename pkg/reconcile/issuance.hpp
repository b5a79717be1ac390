#pragma once

#include "base/log.hpp"
#include "pki/certificate.hpp"
#include "secrets/stored.hpp"

#include <string>
#include <vector>

/// The log line that records a new certificate for an auditor. docs/metrics.md describes its fields.
namespace certkeeper::reconcile {

/// The ServingCertificate or Certificate that declares a certificate. It is empty under `run` and `ensure`.
struct Declaration {
  /// Such as `servingcertificate shop/hook`.
  std::string object;
  std::int64_t generation = 0;
  /// The result of `secrets::requestersOf`.
  secrets::StringMap requesters;
  /// What really asked for a new leaf, if the controller has made up the annotation `rotate-leaf` to say so.
  std::string leafRequest;
};

/// A request for a new certificate, as the auditor should see it.
struct IssuanceRequest {
  /// Such as `certkeeper.dev/rotate-ca=2030-01-01`.
  std::string text;
  std::string object;
  /// It is empty if `metadata.managedFields` does not tell.
  std::string fieldManager;
};

struct Issuance {
  /// The new certificate, followed by its issuers.
  pki::Certificates chain;
  kube::ObjectRef secret;
  rotation::Reason reason = rotation::Reason::Missing;
  bool selfSigned = false;
  /// The Secret of the CA that signed it, as `namespace/name`. It is empty for a root.
  std::string issuerSecret;
  std::string resource;
  std::int64_t generation = 0;
  std::vector<IssuanceRequest> requests;

  [[nodiscard]] std::string_view message() const;
  [[nodiscard]] log::Fields fields() const;
};

/// Logs each issuance once, when its Secret is first seen to hold it. The reply to a write does not always tell: it may
/// get lost, or report an error although the write was stored.
class IssuanceLog {
public:
  /// Call this before the write is sent.
  void expect(Issuance issuance);
  /// The API server has refused the write that was expected last.
  void cancelLast();
  void see(const kube::ObjectRef& secret, const secrets::SecretData& content);
  [[nodiscard]] bool expectsAny() const { return !expected_.empty(); }

private:
  std::vector<Issuance> expected_;
};

} // namespace certkeeper::reconcile
