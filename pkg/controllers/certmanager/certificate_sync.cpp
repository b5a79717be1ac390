#include "controllers/certmanager/certificate_sync.hpp"

#include "base/text.hpp"
#include "reconcile/informers.hpp"

namespace certkeeper::controllers {
namespace {

constexpr std::string_view issuerIsMissing = "does not exist: create it, or correct spec.issuerRef";
/// A chart's objects arrive within moments of each other, so a new Certificate waits this long before it reports one as
/// missing. Its issuer may also turn out to be another controller's.
constexpr Duration arrivalPatience = 2s;
/// We do not watch another shard's Certificates, so we poll this often to learn when one releases a Secret.
constexpr Duration otherShardInterval = 1min;

certmanager::Cause belongsTo(const kube::ObjectRef& secret, const kube::ObjectRef& owner) {
  return {"IncorrectCertificate",
          fmt::format("{} belongs to {}: set spec.secretName to another name", secret.text(), owner.text())};
}

} // namespace

CertificateSync::CertificateSync(CertManagerController& controller, std::string key,
                                 CertManagerCaches::CertificatePtr certificate)
    : controller_(controller), caches_(controller.caches_), manager_(controller.manager()), key_(std::move(key)),
      certificate_(std::move(certificate)), entry_(controller.enrol(key_, *certificate_)) {}

Task<runtime::Outcome> CertificateSync::run() {
  if (controller_.scope().excludes(certificate_->ns)) {
    entry_.state.reset();
    reportStuck(true);
    co_return runtime::Outcome::done();
  }
  const auto secretRef = certificate_->secret();
  if (kube::isDnsSubdomain(secretRef.name)) {
    // Who owns the Secret depends on its annotations.
    const auto stored = co_await caches_.load(secretRef);
    if (stored.uncertain) {
      log::warning(fmt::format("{} {}", secretRef.text(), stored.unreadable), {{"object", certificate_->ref().text()}});
      co_return runtime::Outcome::failed();
    }
  }
  auto hindrance = prepare();
  if (!hindrance) {
    hindrance = co_await findRivalInOtherShard();
  }
  if (!hindrance) {
    hindrance = co_await awaitCa();
  }
  if (hindrance) {
    co_return co_await standBy(std::move(*hindrance));
  }
  co_return co_await maintain();
}

std::optional<CertificateSync::Hindrance> CertificateSync::prepare() {
  const auto& ref = certificate_->issuerRef;
  const auto issuer = ref.isExternal() ? nullptr : caches_.issuer(certificate_->issuer());
  if (ref.isExternal() || (issuer && issuer->type == certmanager::Issuer::Type::Other)) {
    const auto cause = issuer ? fmt::format("{} is of the type {}", issuer->ref().text(), quote(issuer->detail))
                              : fmt::format("its issuer is of the API group {}", quote(ref.group));
    return Hindrance{
        {"UnsupportedIssuer", fmt::format("certkeeper neither issues nor renews this Certificate, since {}. "
                                          "It serves only selfSigned and ca issuers: use one of those, or "
                                          "cert-manager",
                                          cause)},
        Hindrance::Kind::NotOurs};
  }
  if (auto hindrance = respecify(issuer.get())) {
    return hindrance;
  }
  if (const auto top = caches_.topCaOf(*certificate_); !top) {
    return Hindrance{{"InvalidSpec", top.error().message}};
  }
  auto rival = findRival();
  return rival ? rival : findLapse();
}

std::optional<CertificateSync::Hindrance> CertificateSync::findLapse() const {
  const auto stored = secret(certificate_->secret()).value;
  if (!renewal_.disabled || !stored || !renewalRequest().empty()) {
    return std::nullopt;
  }
  const auto lapse = certmanager::lapseOf(entry_.state->spec(), stored->content, manager_.loop().now());
  return lapse ? std::optional(Hindrance{*lapse, Hindrance::Kind::Lapsed}) : std::nullopt;
}

std::optional<CertificateSync::Hindrance> CertificateSync::respecify(const certmanager::Issuer* issuer) {
  auto translation = certmanager::translate(*certificate_, caches_.options());
  if (!translation) {
    return Hindrance{{"InvalidSpec", translation.error().message}};
  }
  if (issuer == nullptr || issuer->type == certmanager::Issuer::Type::Invalid) {
    const auto cause = issuer == nullptr ? std::string(issuerIsMissing) : "is not valid: " + issuer->detail;
    return Hindrance{{"IssuerNotReady", fmt::format("{} {}", certificate_->issuer().text(), cause)},
                     Hindrance::Kind::Waiting};
  }
  auto& spec = translation->spec;
  if (const auto bound = certmanager::bindIssuer(spec, *issuer, caches_.options()); !bound) {
    return Hindrance{{"InvalidSpec", bound.error().message}};
  }
  const auto version = fmt::format("{}/{}/{}", certificate_->generation, issuer->generation, issuer->uid);
  const bool changed = !entry_.state || entry_.specVersion != version;
  if (changed) {
    std::vector followed{reconcile::caSecretRef(spec)};
    for (const auto& name : spec.extras->formats.passwordSecrets()) {
      followed.push_back(reconcile::secretRef(spec, name));
    }
    caches_.follow(key_, followed);
    entry_.specVersion = version;
  }
  renewal_ = std::move(translation->renewal);
  idleFields_ = join(translation->idleFields);
  entry_.state.unpack(std::move(spec), changed);
  return std::nullopt;
}

std::optional<CertificateSync::Hindrance> CertificateSync::findRival() const {
  const auto ref = certificate_->secret();
  if (const auto owner = caches_.ownerOf(ref); owner && owner->name != certificate_->name) {
    return Hindrance{belongsTo(ref, owner->ref())};
  }
  const auto stored = secret(ref).value;
  const auto other = stored ? secrets::valueAt(stored->content.annotations, secrets::certificateAnnotation) : "";
  if (!other.empty()) {
    return Hindrance{{"IncorrectCertificate",
                      fmt::format("{} belongs to the ServingCertificate {}: set spec.secretName to another name, or "
                                  "delete that ServingCertificate and remove the Secret's annotation {}",
                                  ref.text(), quote(other), secrets::certificateAnnotation)}};
  }
  return std::nullopt;
}

Task<std::optional<CertificateSync::Hindrance>> CertificateSync::findRivalInOtherShard() {
  const auto ref = certificate_->secret();
  if (controller_.scope().options().selector.empty() || !secret(ref).value || ownSecret()) {
    co_return std::nullopt;
  }
  // The cache keeps only hashes of the Secret's annotations.
  auto reply = co_await manager_.client().get(ref);
  const kube::ObjectRef named(
      certmanager::certificates, ref.ns,
      reply ? stringAt(*reply, {"metadata", "annotations", certmanager::certificateNameAnnotation}) : "");
  if (reply) {
    if (!kube::isDnsSubdomain(named.name) || named.name == certificate_->name) {
      co_return std::nullopt;
    }
    reply = co_await manager_.client().get(named);
  }
  if (reply ? certmanager::readCertificate(*reply).secretName != ref.name : reply.error().notFound()) {
    co_return std::nullopt;
  }
  controller_.queue().addAfter(key_, otherShardInterval);
  if (reply) {
    co_return Hindrance{belongsTo(ref, named)};
  }
  auto message = fmt::format("cannot tell which Certificate owns {}: {}", ref.text(), reply.error().message);
  co_return Hindrance{{"SecretUnreadable", std::move(message)}, Hindrance::Kind::Waiting};
}

Task<std::optional<CertificateSync::Hindrance>> CertificateSync::awaitCa() {
  const auto& spec = entry_.state->spec();
  const auto ref = reconcile::caSecretRef(spec);
  // Once a certificate has been issued, the reconciler keeps its targets up to date even without the CA, and reports
  // the missing CA itself.
  const bool hasTrust = secret(certificate_->secret()).value || !entry_.state->history().records.empty();
  if (spec.selfSigned || (hasTrust && controller_.scope().options().covers(ref.ns))) {
    co_return std::nullopt;
  }
  const auto ca = co_await caches_.load(ref);
  const auto issuer = caches_.issuer(certificate_->issuer());
  if (ca.uncertain || !issuer) {
    co_return std::nullopt;
  }
  const auto verdict = certmanager::judgeIssuer(*issuer, ref, {ca.value ? &ca.value->content : nullptr, ca.unreadable});
  if (verdict.ready) {
    co_return std::nullopt;
  }
  auto message = fmt::format("{} is not ready, since {}", issuer->ref().text(), verdict.message);
  co_return Hindrance{{"IssuerNotReady", std::move(message)}, Hindrance::Kind::Waiting};
}

Task<runtime::Outcome> CertificateSync::maintain() {
  if (const auto stored = secret(certificate_->secret()).value) {
    entry_.allowsInjection = certmanager::allowsDirectInjection(stored->content);
  }
  if (!idleFields_.empty()) {
    noteOnce(
        runtime::Event::Type::Normal,
        {"FieldWithoutEffect",
         fmt::format("{}: ignored, because it applies only to CertificateRequests, which certkeeper does not create",
                     idleFields_)});
  }
  // A renewal window may open while we reconcile, so this is compared with the request afterwards.
  const auto requested = renewalRequest();
  auto inputs = context();
  const auto outcome = co_await entry_.state->reconcile(std::move(inputs));
  // The deadline is queued separately, so that a backoff or a long queue cannot delay it.
  if (const auto& next = entry_.state->status()->next) {
    controller_.queue().addAt(key_, next->at, runtime::Priority::Urgent);
  }
  announceIssuance();
  auto progress = finalProgress();
  const auto expiry = progress.stored ? progress.stored->notAfter : WallTime();
  const auto renewalTime = renewal_.windows.empty() ? std::nullopt : progress.renewalTime;
  const bool written = co_await writeStatus(std::move(progress));
  // The clock is read first, so that a renewal time that passes between the two tests cannot escape both.
  const bool renewsLater = renewalTime > manager_.loop().now();
  if (renewalRequest() != requested && !renewalRequest().empty()) {
    controller_.wakeForChange(key_);
  } else if (renewsLater) {
    controller_.queue().addAt(key_, *renewalTime, runtime::Priority::Urgent);
  }
  co_return written ? outcome : runtime::Outcome::failedBefore(expiry);
}

Task<runtime::Outcome> CertificateSync::standBy(Hindrance hindrance) {
  using enum Hindrance::Kind;
  entry_.state.reset();
  reportStuck(hindrance.kind != Lapsed);
  const auto patience = entry_.seenAt + arrivalPatience - manager_.loop().monotonic();
  if (hindrance.kind == Waiting && patience > 0ms) {
    co_return runtime::Outcome::requeueAfter(patience);
  }
  noteOnce(runtime::Event::Type::Warning, hindrance);

  const auto stored = ownSecret();
  auto outcome = runtime::Outcome::done();
  if (stored) {
    const std::string pem(secrets::valueAt(stored->content.data, secrets::bundleKey));
    outcome = co_await controller_.copier_.copy(key_, pem);
  }
  if (hindrance.kind == NotOurs) {
    co_await retractWaiting();
    co_return outcome;
  }
  const auto now = manager_.loop().now();
  auto progress = certmanager::progressOf(*certificate_, stored ? &stored->content : nullptr, now);
  if (hindrance.kind == Waiting) {
    progress.obstacle = hindrance.message;
  } else {
    progress.refusal = certmanager::Cause{hindrance.reason, hindrance.message};
  }
  if (progress.stored && progress.stored->notAfter > now) {
    controller_.queue().addAt(key_, progress.stored->notAfter);
  }
  const bool written = co_await writeStatus(std::move(progress));
  co_return written ? outcome : runtime::Outcome::failed();
}

Task<> CertificateSync::retractWaiting() {
  auto status = certificate_->status;
  const auto waits = [](const certmanager::Condition& condition) {
    return condition.message.ends_with(issuerIsMissing);
  };
  if (std::erase_if(status.conditions, waits) > 0 && controller_.mayWrite()) {
    const auto ref = certificate_->ref();
    auto patch = certmanager::statusPatch(*certificate_, status);
    co_await caches_.patchStatus(ref, std::move(patch));
  }
}

std::shared_ptr<const reconcile::StoredSecret> CertificateSync::ownSecret() const {
  const auto stored = secret(certificate_->secret()).value;
  return stored && certmanager::isSecretOf(stored->content, *certificate_) ? stored : nullptr;
}

void CertificateSync::reportStuck(bool inUse) {
  controller_.members_.reportStuck(entry_.topCa.str(), key_, inUse && ownSecret() ? certificate_->secret().text() : "");
}

} // namespace certkeeper::controllers
