#include "base/text.hpp"
#include "controllers/certmanager/certificate_sync.hpp"

namespace certkeeper::controllers {

std::string CertificateSync::renewalRequest() const {
  if (auto token = certmanager::renewalToken(*certificate_); !token.empty()) {
    return token;
  }
  const auto& status = certificate_->status;
  if (renewal_.windows.empty() || !status.notBefore || !status.notAfter) {
    return {};
  }
  const auto now = manager_.loop().now();
  const auto at = renewal_.windowedAt(*status.notBefore, *status.notAfter, now);
  // If no window opens in time, the certificate is renewed outside of them, and does not expire.
  return now >= at.value_or(renewal_.dueAt(*status.notBefore, *status.notAfter))
             ? "window/" + formatTime(*status.notAfter)
             : "";
}

certmanager::Progress CertificateSync::finalProgress() const {
  auto progress = latest_;
  if (const auto* problem = entry_.state->status()->problem()) {
    progress.obstacle = problem->message;
    progress.failed =
        problem->severity == rotation::Notice::Severity::Lasting && problem->phase == rotation::Notice::Phase::Leaf;
  }
  const auto& notices = entry_.state->status()->notices;
  if (std::ranges::count(notices, "CannotRegenerateKey", &rotation::Notice::code) > 0) {
    progress.refusal = certmanager::Cause{"SecretMismatch", "The stored key does not match the spec"};
  }
  if (const auto stored = secret(certificate_->secret()).value; stored && !progress.defect) {
    progress.defect = certmanager::missingKeystore(entry_.state->spec(), stored->content);
  }
  // A keystore that cannot be written again keeps an old leaf, which the status does not describe.
  if (!progress.defect && std::ranges::count(notices, "KeystorePasswordSecretNotFound", &rotation::Notice::code) > 0) {
    progress.refusal = certmanager::Cause{"MissingData", "A keystore is not kept up to date"};
  }
  if (renewal_.disabled) {
    progress.renewalTime.reset();
  } else if (progress.stored && !renewal_.windows.empty()) {
    const auto& [id, notBefore, notAfter] = *progress.stored;
    const auto at = renewal_.windowedAt(notBefore, notAfter, manager_.loop().now());
    progress.renewalTime = at.value_or(renewal_.dueAt(notBefore, notAfter));
    if (!at) {
      progress.refusal = certmanager::Cause{
          "WindowError", "spec.renewal.windows: no window is open between the renewal time and the expiry, so the "
                         "certificate is renewed outside the windows: add a window, or renew earlier"};
    }
  }
  return progress;
}

Task<bool> CertificateSync::writeStatus(certmanager::Progress progress) {
  const auto id = progress.stored ? std::hash<std::string>()(progress.stored->id) : 0;
  if (!controller_.mayWrite()) {
    // The leader reports what happens meanwhile.
    entry_.reported = 0;
    co_return true;
  }
  progress.replaced = entry_.reported != 0 && entry_.reported != id;
  const auto status = certmanager::nextStatus(*certificate_, progress, manager_.loop().now());
  if (status != certificate_->status) {
    const auto ref = certificate_->ref();
    auto patch = certmanager::statusPatch(*certificate_, status);
    const bool written = co_await caches_.patchStatus(ref, std::move(patch));
    if (!written) {
      co_return false;
    }
    const auto* issuing = status.find(certmanager::issuingCondition);
    const auto* before = certificate_->status.find(certmanager::issuingCondition);
    if (issuing != nullptr && (before == nullptr || before->status != issuing->status)) {
      const bool starts = issuing->status == "True";
      record(starts ? runtime::Event::Type::Normal : runtime::Event::Type::Warning,
             starts ? "Issuing" : issuing->reason, issuing->message);
    }
    auto updated = std::make_shared<certmanager::Certificate>(*certificate_);
    updated->status = status;
    certificate_ = std::move(updated);
  }
  entry_.reported = id;
  co_return true;
}

void CertificateSync::announceIssuance() const {
  const auto& before = atStart_->stored;
  if (!controller_.mayWrite() || !latest_.stored || (before && before->id == latest_.stored->id)) {
    return;
  }
  constexpr auto normal = runtime::Event::Type::Normal;
  // Most issuances begin and end within one reconcile, and never show in the Issuing condition.
  if (certificate_->status.find(certmanager::issuingCondition) == nullptr) {
    record(normal, "Issuing", atStart_->defect ? atStart_->defect->message : "Renewing certificate");
  }
  if (before && entry_.state->spec().extras->keepsKey) {
    record(normal, "Reused", "Reusing the private key in the Secret");
  } else {
    record(normal, "Generated", "Generated a new private key");
  }
  record(normal, "Issuing", "The certificate has been successfully issued");
}

void CertificateSync::record(runtime::Event::Type type, std::string reason, std::string note) const {
  manager_.events().record({certificate_->ref(), certificate_->uid, type, std::move(reason), "Issue", std::move(note)});
}

void CertificateSync::noteOnce(runtime::Event::Type type, const certmanager::Cause& cause) {
  const auto hash = std::hash<std::string>()(cause.message);
  if (controller_.mayWrite() && std::exchange(entry_.lastNotice, hash) != hash) {
    log::write(type == runtime::Event::Type::Warning ? log::Level::Warning : log::Level::Info, cause.message,
               {{"object", certificate_->ref().text()}, {"reason", cause.reason}});
    record(type, cause.reason, cause.message);
  }
}

} // namespace certkeeper::controllers
