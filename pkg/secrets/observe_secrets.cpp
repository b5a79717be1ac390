#include "base/text.hpp"
#include "pki/verify.hpp"
#include "secrets/observer.hpp"
#include "secrets/withheld_keys.hpp"

#include <algorithm>
#include <ranges>

namespace certkeeper::secrets {
namespace {

bool hasOurType(const SecretData& secret) { return secret.type == "Opaque" || secret.type == "kubernetes.io/tls"; }

bool isPlaceholder(const SecretData& secret, const rotation::SecretKeys& keys) {
  return !secret.managed && hasOurType(secret) && trim(valueAt(secret.data, keys.certificate)).empty() &&
         trim(valueAt(secret.data, keys.key)).empty() &&
         std::ranges::none_of(secret.data, [](const auto& entry) { return pki::containsPem(entry.second); });
}

/// Finds the certificate that belongs to the key, wherever it stands in the file. Of several, the longest-lived wins.
std::optional<pki::Certificate> subjectOf(const pki::Certificates& certificates, const Result<pki::PrivateKey>& key) {
  std::optional<pki::Certificate> subject;
  for (const auto& certificate : certificates) {
    if (key && key->matches(certificate) && (!subject || certificate.notAfter() >= subject->notAfter())) {
      subject = certificate;
    }
  }
  return subject || certificates.empty() ? subject : certificates.front();
}

std::string whyNoPair(const SecretData& secret, const rotation::SecretKeys& keys,
                      const std::optional<pki::Certificate>& subject, const Result<pki::PrivateKey>& key) {
  if (!secret.data.empty() && !secret.data.contains(keys.certificate)) {
    std::vector<std::string> names;
    for (const auto& [name, value] : secret.data) {
      names.push_back(name);
    }
    return fmt::format("it has no {}, only {}", keys.certificate, shorten(join(names), 200));
  }
  if (!subject) {
    const auto parsed = pki::parseCertificates(valueAt(secret.data, keys.certificate));
    return fmt::format("its {} {}", keys.certificate, parsed ? "holds no certificate" : parsed.error().message);
  }
  if (!key) {
    return fmt::format("its {} {}", keys.key, key.error().message);
  }
  return key->matches(*subject)
             ? ""
             : fmt::format("its {} is not the key of the certificate in its {}", keys.key, keys.certificate);
}

/// Where a CA Secret has its certificate and key: other tools have their own names.
rotation::SecretKeys caKeysOf(const SecretData& secret) {
  const auto blank = [&secret](std::string_view key) { return trim(valueAt(secret.data, key)).empty(); };
  if (secret.managed || !blank(certificateKey)) {
    return {};
  }
  if (blank(privateKeyKey) && !blank(strayCaKeyKey)) {
    return {.certificate = bundleKey, .key = strayCaKeyKey};
  }
  return {.certificate = secret.data.contains(legacyCaCertificateKey) ? legacyCaCertificateKey : certificateKey};
}

/// A self-signed server certificate often claims to be a CA too.
bool isOnlyACa(const pki::Certificate& certificate, const Spec& spec) {
  const auto covers = [&certificate](const std::string& host) { return certificate.covers(host); };
  return certificate.isCa() && std::ranges::none_of(spec.dnsNames, covers) && std::ranges::none_of(spec.ips, covers) &&
         !spec.profile().isCa;
}

/// If Pods mount a key under another name, a pair under the usual names would never be served.
std::optional<std::string> keyUnderOtherName(const SecretData& secret, const rotation::SecretKeys& keys) {
  for (const auto& [name, value] : secret.data) {
    if (name != keys.key && name != strayCaKeyKey &&
        (secret.withheldKeys.contains(name) || pki::PrivateKey::parse(value))) {
      return name;
    }
  }
  return std::nullopt;
}

} // namespace

const SecretData* Observer::open(const SecretView& view, const rotation::SecretKeys& keys, rotation::SecretFacts& facts,
                                 std::optional<State>& state) {
  facts.writable = view.writable;
  facts.defect = view.unreadable;
  if (!view.unreadable.empty() || view.secret == nullptr) {
    facts.owner = view.unreadable.empty() ? rotation::Owner::Nobody : rotation::Owner::Unknown;
    return nullptr;
  }
  if (isPlaceholder(*view.secret, keys)) {
    facts.owner = rotation::Owner::Blank;
    return nullptr;
  }
  const bool asCa = &view == &snapshot_.ca;
  const auto setting = [&] { return asCa ? spec_.caSecretSetting() : spec_.tlsSecretSetting(); };
  const auto misconfigured = [&facts](std::string defect) {
    facts.owner = rotation::Owner::Unknown;
    facts.misconfigured = true;
    facts.defect = std::move(defect);
    return nullptr;
  };
  if (!hasOurType(*view.secret) && !view.secret->managed && !view.secret->data.contains(keys.certificate)) {
    return misconfigured(fmt::format("has the type {} and no {}: name another Secret in {}", quote(view.secret->type),
                                     keys.certificate, setting()));
  }
  if (view.secret->managed) {
    state = view.secret->state;
  }
  if (state && state->version > formatVersion) {
    return misconfigured(fmt::format(
        "was written by a newer certkeeper in format {}, and this one reads up to format {}: upgrade certkeeper",
        state->version, formatVersion));
  }
  const auto holdsCa = [&] {
    return std::ranges::any_of(certificatesIn(valueAt(view.secret->data, certificateKey)) | std::views::take(1),
                               &pki::Certificate::isCa);
  };
  if (state && (asCa ? !state->signer.empty() && !holdsCa() : !state->tlsSecret.empty())) {
    return misconfigured(
        fmt::format("is the {} Secret of a certificate, and cannot be a {} Secret too: name another Secret in {}",
                    asCa ? "TLS" : "CA", asCa ? "CA" : "TLS", setting()));
  }
  return view.secret;
}

void Observer::readRecords(std::string_view bundle, const std::optional<State>& state, const pki::Certificates& held,
                           rotation::SecretFacts& facts) {
  const auto& roots = certificatesIn(bundle);
  offer(roots);
  for (const auto& root : roots) {
    facts.bundle.insert(root.fingerprint());
  }
  const auto& parsed = cache_.bundle(bundle);
  const auto described = [&state](const pki::Certificate& each) { return each.fingerprint() == state->certificate; };
  facts.needsRewrite = !state || std::ranges::none_of(held, described) || !parsed || parsed->needsRewrite ||
                       roots.size() != facts.bundle.size();
  if (state) {
    facts.history = state->history;
  }
}

rotation::Signer Observer::addSigner(const pki::Certificate& certificate, const pki::PrivateKey& key,
                                     std::string_view chainText, std::string_view bundleText) {
  pki::Certificates chain{certificate};
  if (certificate.subject() != certificate.issuer() || certificate.owner().empty()) {
    const auto& anchors = certificatesIn(bundleText);
    chain = pki::orderChain(certificatesIn(chainText) + anchors, certificate);
    cutAtAnchor(chain, anchors);
  }
  offer({chain.back()});
  const auto [notBefore, notAfter] = validityOf(chain);
  rotation::Signer signer{certificate.fingerprint(), rootOf(chain.back()), notBefore, notAfter};
  result_.signers.insert_or_assign(signer.id, issuer::Pair{std::move(chain), key});
  return signer;
}

std::string Observer::whyCannotSign(const rotation::Signer& signer) const {
  auto profile = spec_.profile();
  if (spec_.extras->certManager) {
    // cert-manager signs whatever the CA's usages are, and charts ask for usages that they never need.
    profile.extendedUsages.clear();
  }
  const auto checked = pki::checkSigner(result_.signers.at(signer.id).chain, profile, now_);
  return checked ? "" : checked.error().message;
}

void Observer::compareSettings(const SecretData& secret, rotation::SecretFacts& facts) const {
  if (!snapshot_.comparesSettings) {
    return;
  }
  for (const auto& [key, value] : hashMetadata(spec_.metadata)) {
    const auto found = std::ranges::find(secret.otherMetadata, key, &MetadataHashes::value_type::first);
    facts.needsRewrite |= found == secret.otherMetadata.end();
    facts.otherSettings |= found != secret.otherMetadata.end() && found->second != value;
  }
  const bool isTls = &secret == snapshot_.tls.secret;
  facts.otherSettings |=
      isTls && spec_.updatesStoredSettings && valueAt(secret.annotations, specAnnotation) != spec_.settings;
  facts.otherSettings &= !(isTls ? snapshot_.memory.appliedTlsSettings : snapshot_.memory.appliedCaSettings);
}

void Observer::warnIfLabelIsLost(const SecretData& secret, const pki::Certificate& subject, bool madeByUs) {
  const auto& state = secret.state;
  if (secret.managed || !(madeByUs || (state && state->certificate == subject.fingerprint()))) {
    return;
  }
  const bool isCa = &secret == snapshot_.ca.secret;
  warn(isCa ? rotation::Notice::Phase::Ca : rotation::Notice::Phase::Leaf, "LabelMissing",
       fmt::format(
           "secret {0}/{1} holds a certificate that certkeeper issued, but lacks the label {2}, so it is not renewed. "
           "If an admission "
           "policy removes the label, exempt this Secret from it. Then run `kubectl label secret -n {0} {1} {2}=true`",
           spec_.ns, isCa ? spec_.caSecret : spec_.tlsSecret, managedLabel));
}

rotation::Owner Observer::ownerOfCa(const SecretData& secret, const std::optional<State>& state,
                                    const std::optional<pki::Certificate>& subject) const {
  using enum rotation::Owner;
  const bool writtenByCertkeeper =
      !subject || subject->owner() == caOwner() || (state && state->certificate == subject->fingerprint());
  if (!secret.managed || !writtenByCertkeeper) {
    return User;
  }
  // The annotations name objects in the CA Secret's own namespace, so they cannot refer to this certificate.
  if (spec_.caIsForeign()) {
    return OtherCertificate;
  }
  // A ServingCertificate keeps its CA when it renames its TLS Secret.
  const auto resource = valueAt(secret.annotations, certificateAnnotation);
  if (!resource.empty() && resource == snapshot_.surroundings.resource) {
    return Us;
  }
  if (state) {
    return state->tlsSecret == spec_.tlsSecret ? Us : OtherCertificate;
  }
  // Without the state annotation, the TLS Secret tells whether we have been signing with another certificate's CA.
  const auto* tls = snapshot_.tls.secret;
  const auto tlsState = tls == nullptr ? std::nullopt : tls->state;
  const bool borrowed = tlsState && tlsState->layout == layoutOf(spec_)
                            ? tlsState->externalCa == storedCaName(spec_)
                            : snapshot_.memory.externalSigner || !resource.empty();
  return borrowed && subject ? OtherCertificate : Us;
}

void Observer::observeCa() {
  auto& facts = result_.facts.ca;
  std::optional<State> state;
  const auto* secret = open(snapshot_.ca, {}, facts, state);
  if (secret == nullptr) {
    return;
  }
  const auto value = [secret](std::string_view key) { return valueAt(secret->data, key); };
  result_.caPair = state ? state->pair : "";
  const auto keys = caKeysOf(*secret);
  const auto chainText = value(keys.certificate);
  const auto key = keyIn(*secret, keys.key, cache_);
  const auto subject = subjectOf(certificatesIn(chainText), key);
  inCaSecret_ =
      certificatesIn(chainText) + certificatesIn(value(bundleKey)) + certificatesIn(value(legacyCaCertificateKey));

  const bool madeHere = subject && subject->owner() == caOwner();
  facts.owner = ownerOfCa(*secret, state, subject);
  const bool shared = facts.owner == rotation::Owner::OtherCertificate;
  facts.ownersRenewBefore = state ? state->renewBefore : (shared ? spec_.caRenewBefore : Duration());
  facts.holdsKey = !trim(value(keys.key)).empty() || keyUnderOtherName(*secret, keys);
  facts.defect = whyNoPair(*secret, keys, subject, key);
  if (facts.defect.empty()) {
    facts.signer = addSigner(*subject, *key, chainText, value(bundleKey));
    facts.defect = madeHere ? (facts.owner == rotation::Owner::Us ? "" : whyNamesAreRefused(*subject))
                            : whyCannotSign(*facts.signer);
  }
  if (shared) {
    readRecords(value(bundleKey), state, certificatesIn(chainText), facts);
    observePreviousCa(*secret);
    facts.isTlsSecret = state && !state->layout.empty();
    // A self-signed root keeps the pair that signs in `tls.*`, and the newest in `next.*`.
    if (const auto successor = facts.isTlsSecret ? successorIn(*secret) : std::nullopt) {
      facts.previous = facts.defect.empty() ? facts.signer : std::nullopt;
      facts.signer = successor;
      facts.defect = whyCannotSign(*successor);
    }
    result_.ownersState = std::move(state);
  } else if (facts.owner == rotation::Owner::Us) {
    readRecords(value(bundleKey), state, certificatesIn(chainText), facts);
    facts.needsRewrite |=
        (state && state->tlsSecret != spec_.tlsSecret) || spec_.caRenewBefore < facts.ownersRenewBefore;
    compareSettings(*secret, facts);
    observePreviousCa(*secret);
  } else if (subject && spec_.adopt != rotation::Adoption::All && !spec_.externalCa && !spec_.caIsForeign()) {
    warnIfLabelIsLost(*secret, *subject, madeHere);
  }
}

void Observer::observePreviousCa(const SecretData& secret) {
  auto& facts = result_.facts.ca;
  const auto value = [&secret](std::string_view key) { return valueAt(secret.data, key); };
  facts.holdsPreviousKey = secret.data.contains(previousPrivateKeyKey) || secret.data.contains(previousCertificateKey);
  if (facts.holdsPreviousKey) {
    const auto previousKey = keyIn(secret, previousPrivateKeyKey, cache_);
    const auto previous = subjectOf(certificatesIn(value(previousCertificateKey)), previousKey);
    if (previous && previousKey && previousKey->matches(*previous)) {
      const auto signer = addSigner(*previous, *previousKey, value(previousCertificateKey), value(bundleKey));
      const auto defect = previous->owner() == caOwner() ? whyNamesAreRefused(*previous) : whyCannotSign(signer);
      facts.previous = defect.empty() ? std::optional(signer) : std::nullopt;
    }
  }
}

bool Observer::isFromOurCa(const pki::Certificate& leaf) const {
  return std::ranges::count(result_.anchorsOf({leaf}), caOwner(), &pki::Certificate::owner) > 0;
}

bool Observer::isOurLeaf(const pki::Certificate& leaf, const std::optional<State>& state) const {
  if (state && state->certificate == leaf.fingerprint()) {
    return true;
  }
  // The state annotation may be lost, or newer than restored data. A leaf from a CA that we made is ours all the same.
  const auto& signer = result_.facts.ca.signer;
  return isFromOurCa(leaf) || ((!state || state->layout != layoutOf(spec_)) && signer &&
                               leaf.issuedBy(result_.signers.at(signer->id).chain.front()));
}

void Observer::observeStrayCa(const SecretData& secret) {
  if (!secret.data.contains(strayCaKeyKey) || spec_.keys.key == strayCaKeyKey) {
    return;
  }
  const auto bundle = valueAt(secret.data, spec_.keys.bundle);
  const auto& key = cache_.key(valueAt(secret.data, strayCaKeyKey));
  const auto subject = subjectOf(certificatesIn(bundle), key);
  if (subject && key && key->matches(*subject)) {
    auto& facts = result_.facts.tls;
    facts.strayCa = addSigner(*subject, *key, bundle, bundle);
    facts.strayCaMaySign = whyCannotSign(*facts.strayCa).empty();
  }
}

void Observer::observeTls() {
  auto& facts = result_.facts.tls;
  const auto& keys = spec_.keys;
  std::optional<State> state;
  const auto* secret = open(snapshot_.tls, keys, facts, state);
  if (secret == nullptr) {
    return;
  }
  result_.tlsPair = state ? state->pair : "";
  const auto chainText = valueAt(secret->data, keys.certificate);
  const auto bundleText = valueAt(secret->data, keys.bundle);
  const auto key = keyIn(*secret, keys.key, cache_);
  const auto subject = subjectOf(certificatesIn(chainText), key);
  offer(certificatesIn(bundleText));
  const bool ours =
      spec_.adopt == rotation::Adoption::InPlace || (secret->managed && (!subject || isOurLeaf(*subject, state)));
  facts.owner = ours ? rotation::Owner::Us : rotation::Owner::User;
  facts.defect = whyNoPair(*secret, keys, subject, key);
  if (facts.defect.empty()) {
    result_.leaf.key = *key;
  }
  observeStrayCa(*secret);

  if (facts.owner == rotation::Owner::Us) {
    readRecords(bundleText, state, certificatesIn(chainText), facts);
    facts.otherLayout = state && state->layout != layoutOf(spec_);
    facts.needsRewrite |= facts.otherLayout;
    compareSettings(*secret, facts);
    facts.externalSigner = state && state->externalCa == storedCaName(spec_);
    facts.heldBy = state ? state->heldBy : facts.heldBy;
    if (subject) {
      observeOurLeaf(*secret, *subject, state);
    }
  } else if (subject && spec_.adopt != rotation::Adoption::None && !trim(valueAt(secret->data, keys.key)).empty() &&
             isOnlyACa(*subject, spec_)) {
    facts.owner = rotation::Owner::Unknown;
    facts.misconfigured = true;
    facts.defect = fmt::format("holds a CA, whose key a leaf would overwrite: name another Secret in {}, or delete "
                               "this one if nothing signs with it",
                               spec_.tlsSecretSetting());
  } else if (subject) {
    observeUsersLeaf(*secret, *subject);
    if (spec_.adopt == rotation::Adoption::None) {
      warnIfLabelIsLost(*secret, *subject, isFromOurCa(*subject));
    }
  } else if (const auto other = keyUnderOtherName(*secret, keys)) {
    facts.owner = rotation::Owner::Unknown;
    facts.misconfigured = true;
    facts.defect = fmt::format(
        "has no certificate in {}, but a key in {}: name its keys, as in {}", keys.certificate, quote(*other),
        spec_.setting("secret-keys cert=cert,key=key,ca=ca", "secretKeys: {cert: cert, key: key, ca: ca}"));
  }
}

} // namespace certkeeper::secrets
