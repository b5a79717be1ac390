#pragma once

#include "base/log.hpp"
#include "pki/certificate.hpp"
#include "reconcile/certificate_status.hpp"
#include "runtime/event_recorder.hpp"

namespace certkeeper::reconcile {

/// Reports one reconcile. Each change is logged as it is made. Events wait for the end, when their object exists.
class Reporter {
public:
  Reporter(const secrets::Spec& spec, std::vector<RenewalCount>& renewals) : spec_(spec), renewals_(renewals) {}

  void wroteTarget(const targets::Name& target, const rotation::WriteTarget& write);
  /// `issued` is null unless the write brought a new CA or leaf. `IssuanceLog` writes the log line for those.
  void wroteSecret(bool isCa, rotation::Reason reason, const pki::Certificate* issued);
  /// A self-signed certificate that waited in its Secret is now the one to serve.
  void switchedToSuccessor(const pki::Certificate& successor);
  /// The user named a CA Secret that did not exist, and may have meant one that does.
  void createdNamedCa();
  /// Other clients keep undoing our writes to this object.
  void rival(const kube::ObjectRef& object, const std::string& writers);
  /// This object needs the same write again and again, although nobody else writes it.
  void repeating(const kube::ObjectRef& object);

  /// Reports what is new in the status since the last reconcile.
  void compare(const CertificateStatus* before, const CertificateStatus& after);
  void sendEvents(const std::function<void(runtime::Event, bool firstIssue)>& record);

  /// Neither Secret existed when the reconcile began.
  bool firstIssue = false;

private:
  void announce(std::string reason, std::string action, std::string note);
  void warn(std::string reason, std::string action, std::string message, log::Level level = log::Level::Warning);
  [[nodiscard]] std::string secretName(bool isCa) const {
    return isCa ? spec_.caKey() : spec_.ns + '/' + spec_.tlsSecret;
  }

  const secrets::Spec& spec_;
  std::vector<RenewalCount>& renewals_;
  std::vector<runtime::Event> events_;
};

} // namespace certkeeper::reconcile
