#include "cli/doctor/judge.hpp"

#include "base/text.hpp"
#include "cli/doctor/evidence.hpp"
#include "cli/doctor/remedy.hpp"
#include "pki/bundle.hpp"
#include "pki/go_rules.hpp"
#include "pki/verify.hpp"

#include <algorithm>

namespace certkeeper::doctor {
namespace {

using Route = Backend::Route;
using Outcome = tlsprobe::Handshake::Outcome;

std::string codeOf(pki::Fault::Kind kind) {
  switch (kind) {
  case pki::Fault::Kind::UnknownAuthority: return "UnknownAuthority";
  case pki::Fault::Kind::NameMismatch: return "NameMismatch";
  case pki::Fault::Kind::Expired: return "Expired";
  case pki::Fault::Kind::NotYetValid: return "NotYetValid";
  case pki::Fault::Kind::Other: break;
  }
  return "BadCertificate";
}

/// Joins the first three items, and counts the rest.
std::string someOf(std::vector<std::string> items, std::string_view separator) {
  constexpr std::size_t shown = 3;
  if (const auto count = items.size(); count > shown) {
    items.resize(shown);
    items.push_back(fmt::format("and {} more", count - shown));
  }
  return join(items, separator);
}

/// Says who is behind in the rotation of a shared CA. The text is empty if nobody is.
std::string describeLag(const status::SharedCa& shared) {
  const auto lacking = shared.lackingRoot();
  const auto behind = shared.namesOf(status::Member::State::Behind);
  if (lacking.empty() && behind.empty()) {
    return {};
  }
  return fmt::format(
      "{} certificates share the CA in the Secret {}, and its rotation has not finished{}{}", shared.members.size(),
      shared.secret, lacking.empty() ? "" : "; the new CA is still missing from " + status::firstFew(lacking),
      behind.empty() ? "" : "; no leaf from the new CA has been issued yet for " + status::firstFew(behind));
}

/// Collects the findings for one hook.
class HookCheck {
public:
  HookCheck(const Hook& hook, const Survey& survey, Duration expiryWarning)
      : hook_(hook), survey_(survey), backend_(survey.backends.at(hook.destination)), now_(survey.time),
        expiryWarning_(expiryWarning), evidence_(evidenceOf(backend_)), verdict_{.hook = hook} {}

  Verdict run() {
    if (backend_.route != Route::ApiServer) {
      checkTrust();
    }
    checkService();
    checkRoute();
    checkClientCertificate();
    checkAvailability();
    explainBySharedCa();
    return std::move(verdict_);
  }

private:
  void error(std::string code, std::string message, std::string command, std::string cause = {}) {
    const auto severity = hook_.impact == Impact::NeverCalled ? Severity::Warning : Severity::Error;
    const auto firstWarning = std::ranges::find(verdict_.findings, Severity::Warning, &Finding::severity);
    verdict_.findings.insert(
        firstWarning, {severity, std::move(code), std::move(message), std::move(command), nullptr, std::move(cause)});
  }

  void warn(std::string code, std::string message, std::string command) {
    verdict_.findings.push_back({Severity::Warning, std::move(code), std::move(message), std::move(command)});
  }

  /// Reports a fault of the certificate or the bundle, with a repair that holds until `until`.
  void reportTrust(Severity severity, std::string code, std::string message, std::optional<WallTime> until = {}) {
    auto [command, reason] = remedy::repairCertificate(hook_, survey_, until.value_or(now_));
    message += reason.empty() ? "" : "; " + reason;
    if (severity == Severity::Error) {
      error(std::move(code), std::move(message), std::move(command));
    } else {
      warn(std::move(code), std::move(message), std::move(command));
    }
  }

  void checkTrust() {
    if (hook_.skipsVerification) {
      reportTrust(Severity::Warning, "Unverified",
                  "spec.insecureSkipTLSVerify is true, so the API server does not verify this API's server, and anyone "
                  "on the network path can impersonate it");
    } else if (const auto roots = hook_.bundle.empty() ? defaultRoots() : bundledRoots(); !roots.empty()) {
      for (const auto& each : evidence_) {
        checkChain(each, roots);
      }
      checkExpiry(roots);
    }
  }

  /// This and `bundledRoots` return no roots after they have reported why none can be used.
  pki::Certificates defaultRoots() {
    if (hook_.destination.isService() && !allVerify(evidence_, survey_.systemRoots, hook_.destination, now_)) {
      reportTrust(Severity::Error, "BadBundle",
                  "caBundle is empty, so the API server trusts only its system CAs, and public CAs issue no "
                  "certificate for a Service's name");
      return {};
    }
    if (survey_.systemRoots.empty()) {
      warn(
          "NotChecked",
          "caBundle is empty, so the API server trusts its system CAs; doctor cannot check the certificate, because "
          "this machine has no system CAs",
          "SSL_CERT_FILE=roots.pem certkeeper doctor  # after you have saved the API server's system CAs as roots.pem");
    }
    return survey_.systemRoots;
  }

  pki::Certificates bundledRoots() {
    const auto bundle = pki::parseBundle(hook_.bundle);
    if (!bundle || bundle->certificates.empty()) {
      reportTrust(Severity::Error, "BadBundle", "caBundle " + pki::parseCertificates(hook_.bundle).error().message);
      return {};
    }
    const auto& roots = bundle->readByGo;
    std::string why = "; it reads only plain PEM, which must not be indented or encoded in base64 twice";
    for (const auto& certificate : bundle->certificates) {
      if (const auto defect = pki::whyGoCannotParse(certificate); !defect.empty()) {
        why = fmt::format("; certificate {} has {}", quote(certificate.subject()), defect);
      }
    }
    if (roots.empty()) {
      reportTrust(Severity::Error, "BadBundle", "the API server can read no certificate in caBundle" + why);
      return {};
    }
    if (const auto skipped = bundle->certificates.size() - roots.size(); skipped > 0) {
      reportTrust(Severity::Warning, "BadBundle",
                  fmt::format("the API server skips {} of the certificates in caBundle{}", skipped, why));
    }
    return checkRootDates(roots) ? roots : pki::Certificates();
  }

  bool checkRootDates(const pki::Certificates& roots) {
    if (const auto end = std::ranges::max(roots, {}, &pki::Certificate::notAfter).notAfter(); now_ > end) {
      reportTrust(Severity::Error, "Expired", "every CA in caBundle has expired, the last one at " + formatTime(end));
      return false;
    }
    if (const auto start = std::ranges::min(roots, {}, &pki::Certificate::notBefore).notBefore(); now_ < start) {
      reportTrust(Severity::Error, "NotYetValid",
                  "no CA in caBundle is valid yet; the first becomes valid at " + formatTime(start));
      return false;
    }
    return true;
  }

  void checkChain(const Evidence& evidence, const pki::Certificates& roots) {
    const auto sources = someOf(evidence.sources, ", ");
    const auto verified = pki::verifyServer(evidence.chain, roots, hook_.destination.serverName(), now_);
    if (evidence.secret != nullptr && !evidence.secret->defect.empty()) {
      reportTrust(Severity::Error, "BadCertificate", sources + " " + evidence.secret->defect);
    } else if (!verified) {
      reportTrust(Severity::Error, codeOf(verified.error().kind), sources + ": " + verified.error().message);
    } else {
      verdict_.expiry = std::min(verdict_.expiry.value_or(WallTime::max()), verified->expiry);
    }
  }

  /// If no chain was verified, the expiry of the bundle's last CA is the latest time at which calls can work.
  void checkExpiry(const pki::Certificates& roots) {
    const auto end = verdict_.expiry.value_or(std::ranges::max(roots, {}, &pki::Certificate::notAfter).notAfter());
    if (end - now_ < expiryWarning_) {
      reportTrust(Severity::Warning, "ExpiresSoon",
                  fmt::format("{} expires in {}, at {}",
                              verdict_.expiry ? "the server's certificate, or a CA that it depends on,"
                                              : "the longest-lived CA in caBundle",
                              formatRoughly(end - now_), formatTime(end)),
                  now_ + expiryWarning_);
    }
  }

  [[nodiscard]] std::string failures(Outcome outcome) const {
    std::vector<std::string> causes;
    for (const auto& handshake : backend_.handshakes) {
      if (handshake.outcome == outcome) {
        causes.push_back(handshake.endpoint.text() + ": " + handshake.cause);
      }
    }
    return someOf(causes, "; ");
  }

  [[nodiscard]] bool anyAnswered() const {
    return std::ranges::count(backend_.handshakes, Outcome::Completed, &tlsprobe::Handshake::outcome) > 0;
  }

  /// A missing port is certain to fail, and `checkRoute` reports it.
  void checkService() {
    using enum tlsprobe::ServiceFault::Kind;
    if (const auto& fault = backend_.serviceFault; fault && fault->kind != NoPort) {
      warn(fault->kind == Headless ? "HeadlessService" : "ExternalName", fault->message,
           remedy::inspectServer(hook_, "if calls fail, " + fault->remedy));
    }
  }

  void checkRoute() {
    const auto service = fmt::format("the Service {}/{}", hook_.destination.ns, hook_.destination.service);
    switch (backend_.route) {
    case Route::NoService:
      error("NoService", service + " does not exist", remedy::removeIfAbandoned(hook_, survey_));
      break;
    case Route::NoPort: error("NoService", backend_.serviceFault->message, remedy::edit(hook_)); break;
    case Route::ApiServer: break;
    case Route::ServiceUnreadable:
      warn("NotChecked", fmt::format("doctor cannot read {}: {}", service, backend_.readError), remedy::grantRights());
      break;
    case Route::NoEndpoints:
      if (anyAnswered()) {
        warn("NoEndpoints", service + " has no ready endpoint, although a server answers at its ClusterIP",
             remedy::inspectServer(hook_));
      } else {
        const auto refused = failures(Outcome::Refused);
        const auto cause = service + " has no ready endpoint";
        error("Unreachable", cause + (refused.empty() ? "" : "; " + refused), remedy::inspectServer(hook_), cause);
      }
      break;
    case Route::EndpointsUnreadable:
      warn("NotChecked", fmt::format("doctor cannot list the endpoints of {}: {}", service, backend_.readError),
           remedy::grantRights());
      [[fallthrough]];
    case Route::Url:
    case Route::ExternalName:
    case Route::Endpoints: checkHandshakes(); break;
    }
  }

  void checkHandshakes() {
    if (const auto refused = failures(Outcome::Refused); !refused.empty()) {
      error("Unreachable", refused, remedy::inspectServer(hook_));
    }
    const auto silent = failures(Outcome::Silent);
    if (silent.empty()) {
      return;
    }
    auto message = fmt::format("doctor got no answer from the server ({})", silent);
    if (anyAnswered()) {
      error("Unreachable", message + ", although other endpoints of the Service answer", remedy::inspectServer(hook_));
    } else if (!hook_.destination.isService() || hook_.skipsVerification) {
      warn("NotChecked", std::move(message), remedy::inspectServer(hook_));
    } else if (backend_.mounts.secrets.empty()) {
      warn("NotChecked", message + ", and found no Secret to check instead: " + backend_.mounts.whyNoSecrets,
           remedy::runInCluster());
    } else {
      warn("NotChecked",
           message + ", so it checked the mounted Secret " + backend_.mounts.secrets.front().name +
               " instead, which the server may not have loaded",
           remedy::runInCluster());
    }
  }

  /// The API server always presents a client certificate to an aggregated API, but to a webhook only if configured to.
  void checkClientCertificate() {
    if (hook_.impact != Impact::BreaksApi &&
        std::ranges::any_of(backend_.handshakes, &tlsprobe::Handshake::needsClientCertificate)) {
      warn("NotChecked",
           "the server demands a client certificate, so calls fail unless the API server has one for this webhook in "
           "its --admission-control-config-file; doctor cannot see that file",
           remedy::inspectServer(hook_));
    }
  }

  /// The API server sends no request to an API that it has marked unavailable, even if our own checks pass.
  void checkAvailability() {
    if (!hook_.unavailability.empty() &&
        std::ranges::count(verdict_.findings, Severity::Error, &Finding::severity) == 0) {
      error("Unavailable",
            "the API server has marked this APIService unavailable, because of " + shorten(hook_.unavailability, 400),
            remedy::inspectServer(hook_));
    }
  }

  void explainBySharedCa() {
    const auto lag = backend_.sharedCa ? describeLag(*backend_.sharedCa) : "";
    for (auto& finding : verdict_.findings) {
      if (!lag.empty() &&
          (finding.code == "UnknownAuthority" || finding.code == "Expired" || finding.code == "ExpiresSoon")) {
        finding.message += "; " + lag;
        finding.sharedCa = backend_.sharedCa;
      }
    }
  }

  const Hook& hook_;
  const Survey& survey_;
  const Backend& backend_;
  WallTime now_;
  Duration expiryWarning_;
  std::vector<Evidence> evidence_;
  Verdict verdict_;
};

} // namespace

std::vector<Verdict> judge(const Survey& survey, Duration expiryWarning) {
  std::vector<Verdict> verdicts;
  verdicts.reserve(survey.hooks.size() + survey.unreadableKinds.size());
  for (const auto& hook : survey.hooks) {
    if (survey.filter.selects(hook)) {
      verdicts.push_back(HookCheck(hook, survey, expiryWarning).run());
    }
  }
  // The objects that the user named were all found, so no other kind matters.
  if (!survey.filter.objects.empty()) {
    return verdicts;
  }
  for (const auto& [kind, refusal] : survey.unreadableKinds) {
    verdicts.push_back(
        {.hook = {.kind = kind},
         .findings = {{Severity::Warning, "NotChecked", "doctor cannot list the objects of this kind: " + refusal,
                       remedy::grantRights()}}});
  }
  return verdicts;
}

std::size_t countFindings(const std::vector<Verdict>& verdicts, Severity severity) {
  std::size_t count = 0;
  for (const auto& verdict : verdicts) {
    count += static_cast<std::size_t>(std::ranges::count(verdict.findings, severity, &Finding::severity));
  }
  return count;
}

} // namespace certkeeper::doctor
