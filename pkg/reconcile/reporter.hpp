#pragma once

#include "reconcile/certificate_status.hpp"
#include "reconcile/object_store.hpp"

namespace certkeeper::reconcile {

/// Tells of one pass: a log line for each change as it is made, and Events at the end, when what they regard exists.
class Reporter {
public:
  Reporter(const secrets::Spec& spec, std::vector<RenewalCount>& renewals) : spec_(spec), renewals_(renewals) {}

  void wroteTarget(const targets::Name& target, const rotation::WriteTarget& write, bool firstIssue);
  void wroteCa(const rotation::WriteCa& write, const std::optional<pki::Certificate>& made, bool firstIssue);
  void wroteTls(const rotation::WriteTls& write, const std::optional<pki::Certificate>& made, bool firstIssue);
  void rival(const kube::ObjectRef& object, const std::string& writers);
  /// Nobody else has written it since we did.
  void repeating(const kube::ObjectRef& object);
  /// Tells what is new since the last pass.
  void compare(const CertificateStatus* before, const CertificateStatus& after);

  void sendEvents(ObjectStore& store);

private:
  void announceIssue(bool isCa, rotation::Reason reason, const pki::Certificate& certificate, bool firstIssue);
  void event(runtime::Event::Type type, std::string reason, std::string action, std::string note,
             bool firstIssue = false);
  [[nodiscard]] std::string secretName(bool isCa) const {
    return spec_.ns + '/' + (isCa ? spec_.caSecret : spec_.tlsSecret);
  }

  const secrets::Spec& spec_;
  std::vector<RenewalCount>& renewals_;
  std::vector<std::pair<runtime::Event, bool>> events_;
};

} // namespace certkeeper::reconcile
