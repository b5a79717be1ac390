#include "api/certmanager/translate.hpp"

#include "api/certmanager/translate_parts.hpp"
#include "base/text.hpp"

#include <algorithm>

namespace certkeeper::certmanager {
namespace {

constexpr Duration defaultDuration = 2160h;
constexpr Duration shortestDuration = 1h;
constexpr Duration shortestRenewBefore = 5min;
constexpr std::size_t maxRenewalWindows = 64;
/// A Certificate starts to warn this long before the CA of its `ca` issuer expires.
constexpr Duration caWarningTime = std::chrono::days(30);

Fields specFields(const Json& spec, std::optional<Error>& mistake) {
  // clang-format off
  return {spec, "spec",
          {"secretName", "issuerRef", "commonName", "subject", "literalSubject", "dnsNames", "ipAddresses", "uris",
           "emailAddresses", "otherNames", "duration", "renewBefore", "renewBeforePercentage", "renewal", "isCA",
           "usages", "privateKey", "signatureAlgorithm", "encodeUsagesInRequest", "revisionHistoryLimit",
           "secretTemplate", "keystores", "additionalOutputFormats", "nameConstraints"},
          mistake};
  // clang-format on
}

void checkReferences(const Fields& spec) {
  spec.require(kube::isDnsSubdomain(spec.text("secretName")), "secretName",
               quote(spec.text("secretName")) +
                   " is not a valid Secret name: use lower-case letters, digits, '-' and '.'");
  const auto issuer = spec.object("issuerRef", {"name", "kind", "group"});
  issuer.require(kube::isDnsSubdomain(issuer.text("name")), "name",
                 quote(issuer.text("name")) + " is not a valid issuer name: name an Issuer or a ClusterIssuer");
  std::ignore = issuer.choice("kind", {issuers.kind, clusterIssuers.kind});
}

pki::KeyAlgorithm readKeyAlgorithm(const Fields& key) {
  using enum pki::KeyAlgorithm;
  const auto family = std::array{Rsa2048, EcdsaP256, Ed25519}.at(key.choice("algorithm", {"RSA", "ECDSA", "Ed25519"}));
  const auto size = key.number("size").value_or(0);
  if (size == 0 || family == Ed25519) {
    return family;
  }
  if (family == Rsa2048) {
    const auto sized = pki::rsaAlgorithm(size);
    key.require(sized.has_value(), "size", "an RSA key has 2048 to 8192 bits");
    return sized.value_or(family);
  }
  key.require(size == 256 || size == 384 || size == 521, "size", "an ECDSA key has 256, 384 or 521 bits");
  return size == 256 ? EcdsaP256 : (size == 384 ? EcdsaP384 : EcdsaP521);
}

/// Checks the fields that apply only to a CertificateRequest, and returns the names of those that are set.
std::vector<std::string> readIdleFields(const Fields& spec, pki::KeyAlgorithm algorithm) {
  if (pki::isRsa(algorithm)) {
    std::ignore = spec.choice("signatureAlgorithm", {"SHA256WithRSA", "SHA384WithRSA", "SHA512WithRSA"});
  } else if (algorithm == pki::KeyAlgorithm::Ed25519) {
    std::ignore = spec.choice("signatureAlgorithm", {"PureEd25519"});
  } else {
    std::ignore = spec.choice("signatureAlgorithm", {"ECDSAWithSHA256", "ECDSAWithSHA384", "ECDSAWithSHA512"});
  }
  spec.require(spec.number("revisionHistoryLimit").value_or(1) >= 1, "revisionHistoryLimit", "must be at least 1");
  std::vector<std::string> idle;
  for (const auto* field : {"signatureAlgorithm", "encodeUsagesInRequest", "revisionHistoryLimit"}) {
    if (spec.has(field)) {
      idle.push_back(fmt::format("spec.{}", field));
    }
  }
  return idle;
}

std::vector<RenewalWindow> readWindows(const Fields& renewal) {
  std::vector<RenewalWindow> windows;
  for (const auto& window : renewal.objects("windows", {"cron", "windowDuration", "timezone"})) {
    const auto zone = window.text("timezone");
    window.require(zone.empty() || zone == "UTC" || zone == "Etc/UTC", "timezone",
                   fmt::format("certkeeper has no time zone data for {}: write the schedule in UTC", quote(zone)));
    windows.push_back(
        {window.take("cron", parseCron(window.text("cron"))), window.duration("windowDuration").value_or(0ms)});
    window.require(windows.back().length > 0ms, "windowDuration", "give the time for which the window stays open");
  }
  renewal.require(windows.size() <= maxRenewalWindows, "windows", fmt::format("give at most {}", maxRenewalWindows));
  return windows;
}

Renewal readRenewal(const Fields& spec, Duration duration) {
  const auto fields = spec.object("renewal", {"policy", "windows"});
  Renewal renewal{.disabled = fields.choice("policy", {"RenewBefore", "Disabled"}) == 1,
                  .windows = readWindows(fields)};
  fields.require(
      !renewal.disabled || renewal.windows.empty(), "windows",
      "windows cannot be combined with the policy Disabled: remove the windows, or change spec.renewal.policy");
  if (const auto before = spec.duration("renewBefore")) {
    spec.require(*before >= shortestRenewBefore && *before < duration, "renewBefore",
                 fmt::format("must be at least {}, and shorter than the duration ({})",
                             formatDuration(shortestRenewBefore), formatDuration(duration)));
    renewal.before = *before;
  }
  if (const auto percentage = spec.number("renewBeforePercentage")) {
    const auto* field = "renewBeforePercentage";
    const auto kept = std::clamp<std::int64_t>(*percentage, 1, 99);
    spec.require(!spec.has("renewBefore"), field, "give either this or renewBefore");
    spec.require(kept == *percentage, field, "must be from 1 to 99");
    spec.require(duration * (100 - kept) / 100 >= shortestRenewBefore, field,
                 fmt::format("it leaves less than {} from one renewal to the next: lower it",
                             formatDuration(shortestRenewBefore)));
    renewal.share = static_cast<double>(kept) / 100;
  }
  return renewal;
}

void setLifetimes(secrets::Spec& spec, Duration duration, const Renewal& renewal, const Options& options) {
  spec.tlsValidity = duration;
  spec.renewBefore = renewal.before > 0ms ? renewal.before : std::chrono::round<Duration>(duration * renewal.share);
  spec.renewShare = renewal.before > 0ms ? 0 : renewal.share;
  // With renewal windows, the controller requests each renewal, so the planner must not start one.
  spec.renews = !renewal.disabled && renewal.windows.empty();
  // --propagation-delay applies to certificates of any lifetime, so it is capped to let each renew before it expires.
  spec.propagationDelay = std::min(options.propagationDelay, spec.renewBefore / 2);
  // `status` finds everything else in the Certificate.
  spec.settings = dumpJson({{"propagationDelay", formatDuration(spec.propagationDelay)}});
}

} // namespace

Result<Translation> translate(const Certificate& certificate, const Options& options) {
  const auto json = parseJson(certificate.spec);
  if (!json) {
    return fail("spec: {}", json.error().message);
  }
  std::optional<Error> mistake;
  const auto fields = specFields(*json, mistake);
  checkReferences(fields);

  Translation result;
  auto& spec = result.spec;
  spec.ns = certificate.ns;
  spec.tlsSecret = certificate.secretName;
  spec.dialect = rotation::Dialect::CertManager;
  spec.targetsOptIn = true;
  spec.adopt = rotation::Adoption::InPlace;
  spec.injectsEveryWebhook = true;
  spec.metadata = readSecretTemplate(fields);

  const auto duration = fields.duration("duration").value_or(defaultDuration);
  fields.require(duration >= shortestDuration, "duration", "must be at least 1h");
  result.renewal = readRenewal(fields, duration);
  setLifetimes(spec, duration, result.renewal, options);

  const auto key = fields.object("privateKey", {"algorithm", "size", "encoding", "rotationPolicy"});
  spec.keyAlgorithm = readKeyAlgorithm(key);
  result.idleFields = readIdleFields(fields, *spec.keyAlgorithm);
  const auto& issuer = certificate.issuerRef;
  secrets::Extras extras{.profile = readProfile(fields),
                         .keyEncoding = key.choice("encoding", {"PKCS1", "PKCS8"}) == 0 ? pki::KeyEncoding::Pkcs1
                                                                                        : pki::KeyEncoding::Pkcs8,
                         .keepsKey = key.choice("rotationPolicy", {"Always", "Never"}) == 1,
                         .formats = readFormats(fields),
                         .certManager =
                             secrets::CertManagerIdentity{certificate.name, issuer.name, issuer.kind, issuer.group}};
  spec.dnsNames = std::exchange(extras.profile->names.dnsNames, {});
  spec.ips = std::exchange(extras.profile->names.ipAddresses, {});
  spec.extras = std::make_shared<const secrets::Extras>(std::move(extras));
  if (mistake) {
    return *mistake;
  }
  return result;
}

Result<> bindIssuer(secrets::Spec& spec, const Issuer& issuer, const Options& options) {
  auto extras = *spec.extras;
  extras.profile->crlDistributionPoints = issuer.crlDistributionPoints;
  extras.profile->ocspServers = issuer.ocspServers;
  extras.profile->issuingCertificateUrls = issuer.issuingCertificateUrls;
  spec.extras = std::make_shared<const secrets::Extras>(std::move(extras));
  if (const auto checked = pki::checkProfile(spec.profile()); !checked) {
    return fail("{} cannot issue this certificate: {}", issuer.ref().text(), checked.error().message);
  }
  spec.caValidity = spec.tlsValidity;
  if (issuer.type == Issuer::Type::SelfSigned) {
    spec.selfSigned = true;
    spec.caSecret = spec.tlsSecret;
    spec.caRenewBefore = spec.renewBefore;
    return {};
  }
  const auto secret = issuer.secret(options.clusterResourceNamespace);
  if (secret.ns == spec.ns && secret.name == spec.tlsSecret) {
    return fail("spec.secretName: {} is the CA of its own issuer, {}: name another Secret, or a selfSigned issuer",
                secret.text(), issuer.ref().text());
  }
  spec.externalCa = true;
  spec.caSecret = secret.name;
  spec.caNamespace = secret.ns == spec.ns ? "" : secret.ns;
  spec.caRenewBefore = std::max(spec.renewBefore, caWarningTime);
  return {};
}

} // namespace certkeeper::certmanager
