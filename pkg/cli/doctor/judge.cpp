#include "cli/doctor/judge.hpp"

#include "base/text.hpp"
#include "cli/doctor/remedy.hpp"
#include "pki/bundle.hpp"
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

/// The first three, and a count of the rest.
std::string someOf(std::vector<std::string> items, std::string_view separator) {
  constexpr std::size_t shown = 3;
  if (const auto count = items.size(); count > shown) {
    items.resize(shown);
    items.push_back(fmt::format("and {} more", count - shown));
  }
  return join(items, separator);
}

/// One chain, and all who present it.
struct Evidence {
  pki::Certificates chain;
  std::vector<std::string> sources;
  std::vector<std::string> pods;
};

/// What the servers present or, if none could be asked, what their Pods mount.
std::vector<Evidence> evidenceOf(const Backend& backend) {
  std::vector<Evidence> evidence;
  for (const auto& handshake : backend.handshakes) {
    if (handshake.outcome != Outcome::Completed) {
      continue;
    }
    auto same = std::ranges::find(evidence, handshake.chain, &Evidence::chain);
    if (same == evidence.end()) {
      same = evidence.insert(same, {.chain = handshake.chain});
    }
    same->sources.push_back(handshake.endpoint.text());
    if (!handshake.endpoint.pod.empty()) {
      same->pods.push_back(handshake.endpoint.pod);
    }
  }
  if (evidence.empty()) {
    for (const auto& secret : backend.secrets) {
      evidence.push_back({.chain = secret.chain, .sources = {"the mounted Secret " + secret.name}});
    }
  }
  return evidence;
}

/// Judges one hook.
class Examination {
public:
  Examination(const Hook& hook, const Survey& survey, Duration expiryWarning)
      : hook_(hook), backend_(survey.backends.at(hook.destination)), systemRoots_(survey.systemRoots),
        now_(survey.time), expiryWarning_(expiryWarning), evidence_(evidenceOf(backend_)), verdict_{.hook = hook} {}

  Verdict run() {
    checkTrust();
    checkRoute();
    checkClientCertificate();
    checkAvailability();
    return std::move(verdict_);
  }

private:
  void error(std::string code, std::string message, std::string command) {
    const auto severity = hook_.impact == Impact::NeverCalled ? Severity::Warning : Severity::Error;
    const auto firstWarning = std::ranges::find(verdict_.findings, Severity::Warning, &Finding::severity);
    verdict_.findings.insert(firstWarning, {severity, std::move(code), std::move(message), std::move(command)});
  }

  void warn(std::string code, std::string message, std::string command) {
    verdict_.findings.push_back({Severity::Warning, std::move(code), std::move(message), std::move(command)});
  }

  [[nodiscard]] Result<pki::Verified, pki::Fault> verify(const pki::Certificates& chain,
                                                         const pki::Certificates& roots) const {
    return pki::verifyServer(chain, roots, hook_.destination.serverName(), now_);
  }

  [[nodiscard]] bool allVerify(const pki::Certificates& roots) const {
    return !evidence_.empty() &&
           std::ranges::all_of(evidence_, [&](const Evidence& each) { return verify(each.chain, roots).has_value(); });
  }

  /// The smallest change that makes the API server trust what is served.
  [[nodiscard]] std::string mendTrust() const {
    const auto secret = std::ranges::find_if(backend_.secrets, [this](const MountedSecret& each) {
      return allVerify(each.authorities) && verify(each.chain, each.authorities).has_value();
    });
    return secret == backend_.secrets.end() ? remedy::reissue(hook_, backend_)
                                            : remedy::copyAuthorities(hook_, *secret);
  }

  void checkTrust() {
    if (hook_.skipsVerification) {
      warn("Unverified", "insecureSkipTLSVerify is set, so anyone on the path can pose as this API",
           remedy::reissue(hook_, backend_));
    } else if (const auto roots = hook_.bundle.empty() ? defaultRoots() : bundledRoots(); !roots.empty()) {
      for (const auto& each : evidence_) {
        checkChain(each, roots);
      }
      checkExpiry(roots);
    }
  }

  /// Like `bundledRoots`, returns none if it has reported why.
  pki::Certificates defaultRoots() {
    if (hook_.destination.isService() && !allVerify(systemRoots_)) {
      error("BadBundle", "caBundle is empty, and no public CA vouches for the name of a Service", mendTrust());
      return {};
    }
    if (systemRoots_.empty()) {
      warn("NotChecked", "caBundle is empty, which means the system's roots, and this machine has none",
           "SSL_CERT_FILE=roots.pem certkeeper doctor");
    }
    return systemRoots_;
  }

  pki::Certificates bundledRoots() {
    const auto bundle = pki::parseBundle(hook_.bundle);
    if (!bundle || bundle->certificates.empty()) {
      error("BadBundle", "caBundle " + pki::parseCertificates(hook_.bundle).error().message, mendTrust());
      return {};
    }
    const auto& roots = bundle->readByGo;
    const std::string why = bundle->needsRewrite ? "; it reads only plain PEM, not indented, and in base64 once"
                                                 : "; it refuses a negative serial number or a malformed extension";
    if (roots.empty()) {
      error("BadBundle", "Go can read no certificate in caBundle" + why, mendTrust());
      return {};
    }
    if (const auto skipped = bundle->certificates.size() - roots.size(); skipped > 0) {
      warn("BadBundle", fmt::format("Go skips {} of the certificates in caBundle{}", skipped, why), mendTrust());
    }
    return checkRootDates(roots) ? roots : pki::Certificates();
  }

  bool checkRootDates(const pki::Certificates& roots) {
    if (const auto end = std::ranges::max(roots, {}, &pki::Certificate::notAfter).notAfter(); now_ > end) {
      error("Expired", "the last CA in caBundle expired at " + formatTime(end), mendTrust());
      return false;
    }
    if (const auto start = std::ranges::min(roots, {}, &pki::Certificate::notBefore).notBefore(); now_ < start) {
      error("NotYetValid", "no CA in caBundle is valid before " + formatTime(start), mendTrust());
      return false;
    }
    return true;
  }

  void checkChain(const Evidence& evidence, const pki::Certificates& roots) {
    const auto verified = verify(evidence.chain, roots);
    if (verified) {
      verdict_.expiry = std::min(verdict_.expiry.value_or(WallTime::max()), verified->expiry);
      return;
    }
    auto message = fmt::format("{}: {}", someOf(evidence.sources, ", "), verified.error().message);
    auto command = mendTrust();
    const auto sound = std::ranges::find_if(
        backend_.secrets, [&](const MountedSecret& secret) { return verify(secret.chain, roots).has_value(); });
    if (sound != backend_.secrets.end()) {
      message += fmt::format("; the Secret {} has a sound one, which has not been loaded", sound->name);
      command = evidence.pods.empty() ? remedy::inspectServer(hook_) : remedy::restartPods(hook_, evidence.pods);
    }
    error(codeOf(verified.error().kind), std::move(message), std::move(command));
  }

  /// Without a chain to go by, the bundle's own end is still a bound.
  void checkExpiry(const pki::Certificates& roots) {
    const auto end = verdict_.expiry.value_or(std::ranges::max(roots, {}, &pki::Certificate::notAfter).notAfter());
    if (end - now_ < expiryWarning_) {
      warn("ExpiresSoon",
           fmt::format("{} expires in {}, at {}", verdict_.expiry ? "the server's chain" : "the last CA in caBundle",
                       formatRoughly(end - now_), formatTime(end)),
           remedy::reissue(hook_, backend_));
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

  void checkRoute() {
    const auto service = fmt::format("the Service {}/{}", hook_.destination.ns, hook_.destination.service);
    switch (backend_.route) {
    case Route::NoService: error("NoService", service + " does not exist", remedy::removeIfAbandoned(hook_)); break;
    case Route::NoPort:
      error("NoService", fmt::format("{} has no TCP port {}", service, hook_.destination.port), remedy::edit(hook_));
      break;
    case Route::Unread: warn("NotChecked", backend_.refusal, remedy::grantRights()); break;
    case Route::NoEndpoints:
      if (anyAnswered()) {
        warn("NoEndpoints", service + " has no ready endpoint, though its ClusterIP answers",
             remedy::inspectServer(hook_));
      } else {
        error("Unreachable", service + " has no ready endpoint", remedy::inspectServer(hook_));
      }
      break;
    case Route::Unlisted: warn("NotChecked", backend_.refusal, remedy::grantRights()); [[fallthrough]];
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
    auto message = fmt::format("no answer from here ({})", silent);
    if (anyAnswered()) {
      error("Unreachable", message + ", although other endpoints answer", remedy::inspectServer(hook_));
    } else if (!hook_.destination.isService() || hook_.skipsVerification) {
      warn("NotChecked", std::move(message), remedy::inspectServer(hook_));
    } else if (backend_.secrets.empty()) {
      warn("NotChecked", message + ", and no Secret to judge instead: " + backend_.whyNoSecrets,
           remedy::runInCluster());
    } else {
      warn("NotChecked", message + "; judged the mounted Secret " + backend_.secrets.front().name + " instead",
           remedy::runInCluster());
    }
  }

  /// An aggregated API always gets one.
  void checkClientCertificate() {
    if (hook_.impact != Impact::BreaksApi &&
        std::ranges::any_of(backend_.handshakes, &tlsprobe::Handshake::needsClientCertificate)) {
      warn("NotChecked",
           "the server demands a client certificate, so calls fail unless the API server's admission configuration "
           "gives it one",
           remedy::inspectServer(hook_));
    }
  }

  /// The API server sends an unavailable API no request, however sound its server looks to us.
  void checkAvailability() {
    if (!hook_.unavailability.empty() &&
        std::ranges::count(verdict_.findings, Severity::Error, &Finding::severity) == 0) {
      error("Unavailable", "the API server reports " + shorten(hook_.unavailability, 400),
            remedy::inspectServer(hook_));
    }
  }

  const Hook& hook_;
  const Backend& backend_;
  const pki::Certificates& systemRoots_;
  WallTime now_;
  Duration expiryWarning_;
  std::vector<Evidence> evidence_;
  Verdict verdict_;
};

} // namespace

std::vector<Verdict> judge(const Survey& survey, Duration expiryWarning) {
  std::vector<Verdict> verdicts;
  verdicts.reserve(survey.hooks.size() + survey.unlisted.size());
  for (const auto& hook : survey.hooks) {
    verdicts.push_back(Examination(hook, survey, expiryWarning).run());
  }
  for (const auto& [kind, refusal] : survey.unlisted) {
    verdicts.push_back(
        {.hook = {.kind = kind}, .findings = {{Severity::Warning, "NotChecked", refusal, remedy::grantRights()}}});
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
