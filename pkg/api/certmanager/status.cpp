#include "api/certmanager/status.hpp"

#include "base/text.hpp"
#include "pki/bundle.hpp"
#include "secrets/difference.hpp"
#include "secrets/withheld_keys.hpp"

#include <algorithm>

namespace certkeeper::certmanager {
namespace {

constexpr std::size_t maxConditionBytes = 2048;

/// These are the reasons with which certkeeper and cert-manager start an issuance by themselves. An Issuing condition
/// with any other reason is a user's renewal request, such as one from `cmctl renew`.
constexpr std::array<std::string_view, 10> ownTriggers{
    "DoesNotExist",         "MissingData",    "InvalidKeyPair", "InvalidCertificate", "IncorrectIssuer",
    "IncorrectCertificate", "SecretMismatch", "RequestChanged", "Renewing",           "Expired"};

Cause issuingAs(std::string reason, std::string_view cause) {
  return {std::move(reason), fmt::format("Issuing certificate as {}", cause)};
}

Cause noSecret() { return issuingAs("DoesNotExist", "Secret does not exist"); }
Cause noData() { return issuingAs("MissingData", "Secret does not contain a certificate and a key"); }
Cause badPair() { return issuingAs("InvalidKeyPair", "Secret does not contain a certificate with its key"); }
Cause otherSpec() { return issuingAs("RequestChanged", "the stored certificate does not match the spec"); }

std::optional<Cause> whyNotCurrent(WallTime notBefore, WallTime notAfter, WallTime now) {
  if (now >= notAfter) {
    return Cause{"Expired", fmt::format("Certificate expired on {}", formatTime(notAfter))};
  }
  return now < notBefore ? std::optional(issuingAs("InvalidCertificate", "the stored certificate is not valid yet"))
                         : std::nullopt;
}

std::optional<Cause> defectOf(const rotation::TlsFacts& tls, bool usable, WallTime now) {
  if (tls.owner == rotation::Owner::Nobody) {
    return noSecret();
  }
  if (tls.owner == rotation::Owner::Blank) {
    return noData();
  }
  if (!tls.leaf || !tls.leaf->keyMatches) {
    return badPair();
  }
  if (auto cause = whyNotCurrent(tls.leaf->notBefore, tls.leaf->notAfter, now)) {
    return cause;
  }
  if (tls.leaf->offSpec == rotation::Reason::AlgorithmChanged) {
    return issuingAs("SecretMismatch", "the stored key does not match the spec");
  }
  if (tls.leaf->missesName || tls.leaf->offSpec) {
    return otherSpec();
  }
  return usable ? std::nullopt
                : std::optional(issuingAs("IncorrectIssuer", "the stored certificate is from another issuer"));
}

StoredCertificate storedOf(const pki::Certificate& certificate) {
  return {certificate.fingerprint(), certificate.notBefore(), certificate.notAfter()};
}

bool describes(const Status& status, const StoredCertificate& stored) {
  return status.notBefore == stored.notBefore && status.notAfter == stored.notAfter;
}

void setCondition(Status& status, const Object& object, std::string_view type, bool holds, const Cause& cause,
                  WallTime now) {
  Condition next{std::string(type), holds ? "True" : "False",
                 cause.reason,      shorten(printable(cause.message), maxConditionBytes),
                 formatTime(now),   object.generation};
  const auto found = std::ranges::find(status.conditions, type, &Condition::type);
  if (found == status.conditions.end()) {
    status.conditions.push_back(std::move(next));
    return;
  }
  if (found->status == next.status && !found->lastTransitionTime.empty()) {
    next.lastTransitionTime = found->lastTransitionTime;
  }
  *found = std::move(next);
}

Cause withObstacle(Cause cause, const Progress& progress) {
  if (!progress.obstacle.empty()) {
    cause.message += "; " + progress.obstacle;
  }
  return cause;
}

void setIssuing(Status& status, const Certificate& certificate, const Progress& progress, WallTime now) {
  const bool wanted = !progress.refusal && (progress.defect || progress.renewing);
  if (wanted && progress.failed) {
    setCondition(status, certificate, issuingCondition, false, {"Failed", progress.obstacle}, now);
    // Retries follow each other within seconds, so they count as one attempt. Otherwise each would write the status.
    status.lastFailureTime = status.lastFailureTime.value_or(std::chrono::floor<std::chrono::seconds>(now));
    status.failedIssuanceAttempts = std::max<std::int64_t>(status.failedIssuanceAttempts, 1);
    return;
  }
  status.lastFailureTime.reset();
  status.failedIssuanceAttempts = 0;
  if (wanted) {
    const Cause renewing{
        "Renewing", "The new certificate will be stored once every CA bundle has had its CA for the propagation delay"};
    setCondition(status, certificate, issuingCondition, true,
                 withObstacle(progress.defect.value_or(renewing), progress), now);
  } else {
    std::erase_if(status.conditions, [](const Condition& each) { return each.type == issuingCondition; });
  }
}

} // namespace

Progress progressOf(const Certificate& certificate, const secrets::Observation& observation, const rotation::Plan& plan,
                    WallTime now) {
  const auto& tls = observation.facts.tls;
  Progress progress{.defect = defectOf(tls, plan.usable, now), .renewing = plan.switchPending};
  if (tls.leaf && !observation.leaf.chain.empty()) {
    progress.stored = storedOf(observation.leaf.chain.front());
  }
  if (plan.leaf) {
    progress.renewalTime = plan.leaf->renewAt;
  }
  const auto token = renewalToken(certificate);
  progress.requestHonoured =
      !token.empty() && tls.history.requests.contains(secrets::requestId(rotation::Request::Kind::Leaf, token));
  return progress;
}

Progress progressOf(const Certificate& certificate, const secrets::SecretData* secret, WallTime now) {
  if (secret == nullptr) {
    return {.defect = noSecret()};
  }
  const auto chainText = secrets::valueAt(secret->data, secrets::certificateKey);
  const auto keyText = secrets::valueAt(secret->data, secrets::privateKeyKey);
  if (trim(chainText).empty() || trim(keyText).empty()) {
    return {.defect = noData()};
  }
  const auto chain = pki::parseCertificates(chainText);
  secrets::ParseCache cache;
  const auto key = secrets::keyIn(*secret, secrets::privateKeyKey, cache);
  if (!chain || !key || !key->matches(chain->front())) {
    return {.defect = badPair()};
  }
  const auto stored = storedOf(chain->front());
  const auto& status = certificate.status;
  const auto* ready = status.find(readyCondition);
  const bool vouchedFor = ready != nullptr && ready->status == "True" &&
                          ready->observedGeneration == certificate.generation && describes(status, stored);
  auto defect = whyNotCurrent(stored.notBefore, stored.notAfter, now);
  if (!defect && !vouchedFor) {
    defect = issuingAs("IncorrectIssuer", "the stored certificate cannot be checked against its issuer");
  }
  return {.stored = stored,
          .renewalTime = describes(status, stored) ? status.renewalTime : std::nullopt,
          .defect = std::move(defect)};
}

std::optional<Cause> lapseOf(const secrets::Spec& spec, const secrets::SecretData& secret, WallTime now) {
  const auto chain = pki::parseCertificates(secrets::valueAt(secret.data, secrets::certificateKey));
  if (!chain || now < chain->front().notAfter() ||
      secrets::compareWithSpec(spec, secret, chain->front(), std::nullopt)) {
    return std::nullopt;
  }
  return Cause{
      "Expired",
      fmt::format("Certificate expired on {}, and spec.renewal.policy is Disabled: change that, or run `cmctl renew`",
                  formatTime(chain->front().notAfter()))};
}

std::optional<Cause> missingKeystore(const secrets::Spec& spec, const secrets::SecretData& secret) {
  const auto& formats = spec.extras->formats;
  for (const auto& [wanted, key] : {std::pair(formats.pkcs12.has_value(), secrets::pkcs12KeystoreKey),
                                    std::pair(formats.jks.has_value(), secrets::jksKeystoreKey)}) {
    if (wanted && !secret.data.contains(key)) {
      return issuingAs("MissingData", fmt::format("Secret does not contain {}", key));
    }
  }
  return std::nullopt;
}

Status nextStatus(const Certificate& certificate, const Progress& progress, WallTime now) {
  auto status = certificate.status;
  const auto& stored = progress.stored;
  const bool replaced = stored && (progress.replaced || !describes(status, *stored));
  status.notBefore = stored ? std::optional(stored->notBefore) : std::nullopt;
  status.notAfter = stored ? std::optional(stored->notAfter) : std::nullopt;
  status.renewalTime.reset();
  if (stored && progress.renewalTime) {
    status.renewalTime = std::chrono::floor<std::chrono::seconds>(*progress.renewalTime);
  }

  const auto unready = progress.refusal ? progress.refusal : progress.defect;
  const Cause upToDate{"Ready", "Certificate is up to date and has not expired"};
  setCondition(status, certificate, readyCondition, !unready, withObstacle(unready.value_or(upToDate), progress), now);

  // A renewal request is identified by the revision and the Issuing condition, so neither may change until the renewal
  // is done.
  const bool requested = !renewalToken(certificate).empty();
  const bool isMet = progress.requestHonoured && !progress.defect && (replaced || !progress.renewing);
  if (requested && !isMet) {
    return status;
  }
  if (requested || (!progress.defect && stored && (replaced || status.revision == 0))) {
    ++status.revision;
  }
  setIssuing(status, certificate, progress, now);
  return status;
}

std::string renewalToken(const Certificate& certificate) {
  const auto* issuing = certificate.status.find(issuingCondition);
  if (issuing == nullptr || issuing->status != "True" || std::ranges::count(ownTriggers, issuing->reason) > 0) {
    return {};
  }
  return fmt::format("{}/{}/{}", certificate.uid, certificate.status.revision, issuing->lastTransitionTime);
}

IssuerVerdict judgeIssuer(const Issuer& issuer, const kube::ObjectRef& secretRef, const secrets::SecretView& secret) {
  if (issuer.type == Issuer::Type::SelfSigned) {
    return {{"IsReady", ""}, true};
  }
  if (issuer.type != Issuer::Type::Ca) {
    return {{"InvalidSpec", issuer.detail}};
  }
  const auto unready = [&secretRef](std::string reason, std::string_view cause) {
    return IssuerVerdict{{std::move(reason), fmt::format("{} {}", secretRef.text(), cause)}};
  };
  if (secret.secret == nullptr) {
    return unready("ErrGetKeyPair", secret.unreadable.empty()
                                        ? "does not exist: create it, or have a Certificate with spec.isCA issue it"
                                        : secret.unreadable);
  }
  const auto chain = pki::parseCertificates(secrets::valueAt(secret.secret->data, secrets::certificateKey));
  secrets::ParseCache cache;
  const auto key = secrets::keyIn(*secret.secret, secrets::privateKeyKey, cache);
  if (!chain || !key) {
    return unready("ErrGetKeyPair", fmt::format("holds no CA, since its {} {}: put a CA and its key in it",
                                                chain ? secrets::privateKeyKey : secrets::certificateKey,
                                                chain ? key.error().message : chain.error().message));
  }
  const auto signer = std::ranges::find_if(*chain, [&key](const pki::Certificate& each) { return key->matches(each); });
  if (signer == chain->end()) {
    return unready("ErrInvalidKeyPair", "has a key that does not match its certificate: put a CA and its key in it");
  }
  if (!signer->isCa()) {
    return unready("ErrInvalidKeyPair", "holds a certificate that is not a CA: set spec.isCA on its Certificate");
  }
  return {{"KeyPairVerified", "Signing CA verified"}, true};
}

Status nextStatus(const Issuer& issuer, const IssuerVerdict& verdict, WallTime now) {
  auto status = issuer.status;
  setCondition(status, issuer, readyCondition, verdict.ready, verdict, now);
  return status;
}

} // namespace certkeeper::certmanager
