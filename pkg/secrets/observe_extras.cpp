// Observes what the spec's extras ask for: the kept key, the other formats, and the CA's name constraints.

#include "base/text.hpp"
#include "pki/constraint_text.hpp"
#include "secrets/observer.hpp"
#include "secrets/withheld_keys.hpp"

namespace certkeeper::secrets {
namespace {

constexpr std::size_t maxPasswordBytes = 1024;

/// The error is worded to follow the Secret's name.
Result<std::string> passwordIn(const SecretView& view, const std::string& key) {
  if (!view.unreadable.empty()) {
    return Error{view.unreadable};
  }
  if (view.secret == nullptr) {
    return fail("does not exist: create it with the password in the key {}", quote(key));
  }
  const auto password = valueAt(view.secret->data, key);
  if (password.empty() || password.size() > maxPasswordBytes || view.secret->withheldKeys.contains(key)) {
    return fail("has no password of 1 to {} bytes in the key {}: put one there", maxPasswordBytes, quote(key));
  }
  return std::string(password);
}

} // namespace

std::optional<std::string> Observer::readPassword(const Password& source, std::string_view format) {
  if (source.secret.empty()) {
    return source.literal;
  }
  const auto view = snapshot_.passwords.find(source.secret);
  if (view == snapshot_.passwords.end()) {
    return std::nullopt;
  }
  auto password = passwordIn(view->second, source.key);
  if (!password) {
    result_.notices.push_back(
        {rotation::Notice::Severity::Problem, rotation::Notice::Phase::Leaf, "KeystorePasswordSecretNotFound",
         fmt::format("cannot keep the {} files of secret {}/{} up to date, since secret {}/{} {}", format, spec_.ns,
                     spec_.tlsSecret, spec_.ns, source.secret, password.error().message)});
    return std::nullopt;
  }
  return std::move(*password);
}

void Observer::observeFormats() {
  const auto* secret = snapshot_.tls.secret;
  if (!derivesAnything(spec_) && (secret == nullptr || !secret->annotations.contains(derivedAnnotation))) {
    return;
  }
  auto& facts = result_.facts.tls;
  const auto& formats = spec_.extras->formats;
  if (facts.owner == rotation::Owner::User && spec_.adopt == rotation::Adoption::None && !spec_.extras->certManager) {
    if (formats != Formats()) {
      warn(rotation::Notice::Phase::Leaf, "FormatsNotWritten",
           fmt::format("secret {}/{} is not managed by certkeeper, so certkeeper adds no PKCS#12 or combined PEM files "
                       "to it: add them yourself, or let certkeeper take it over with {}",
                       spec_.ns, spec_.tlsSecret, spec_.adoptSetting()));
    }
    return;
  }
  result_.derived = {formats.pkcs12 ? readPassword(formats.pkcs12->password, "PKCS#12") : std::nullopt,
                     formats.jks ? readPassword(formats.jks->password, "JKS") : std::nullopt,
                     secret == nullptr ? nullptr : std::make_shared<const SecretData>(*secret)};
  const auto& [chain, key] = result_.leaf;
  if (secret == nullptr || facts.owner != rotation::Owner::Us || !key || chain.empty() || !snapshot_.comparesSettings) {
    return;
  }
  facts.truststoreIsStuck =
      (formats.pkcs12 && !result_.derived.pkcs12Password && secret->data.contains(pkcs12TruststoreKey)) ||
      (formats.jks && !result_.derived.jksPassword && secret->data.contains(jksTruststoreKey));
  const auto drift =
      driftOf(spec_, result_.derived, {chain, *key}, certificatesIn(valueAt(secret->data, spec_.keys.bundle)));
  facts.needsRewrite |= drift == Drift::Stale;
  facts.otherSettings |= drift == Drift::OtherSettings && !snapshot_.memory.appliedTlsSettings;
}

void Observer::observeKeptKey() {
  if (!spec_.extras->keepsKey || snapshot_.tls.secret == nullptr) {
    return;
  }
  const auto key = keyIn(*snapshot_.tls.secret, spec_.keys.key, cache_);
  if (!key) {
    return;
  }
  result_.keptKey = *key;
  if (!spec_.keyAlgorithm || key->algorithm() == spec_.keyAlgorithm) {
    return;
  }
  // No new leaf could meet the spec. Renewals go on with this key, so that no call fails.
  if (auto& leaf = result_.facts.tls.leaf) {
    leaf->offSpec.reset();
  }
  result_.notices.push_back(
      {rotation::Notice::Severity::Lasting, rotation::Notice::Phase::Leaf, "CannotRegenerateKey",
       fmt::format("the key in secret {}/{} is not {}, and spec.privateKey.rotationPolicy is Never: set "
                   "that to Always, or ask for the kind of key that is stored",
                   spec_.ns, spec_.tlsSecret, pki::name(*spec_.keyAlgorithm))});
}

void Observer::observeCaConstraints() {
  auto& facts = result_.facts.ca;
  const auto& wanted = spec_.extras->caNameConstraints;
  if (!facts.signer || !snapshot_.comparesSettings || spec_.extras->certManager) {
    return;
  }
  const auto& ca = result_.signers.at(facts.signer->id).chain.front();
  // An adopted CA may keep constraints of its own.
  if (ca.nameConstraints() == wanted || (wanted.empty() && ca.owner() != caOwner())) {
    return;
  }
  if (facts.owner == rotation::Owner::Us) {
    // If this process has already applied its own constraints, different ones come from a replica with newer settings.
    if (!snapshot_.memory.appliedCaSettings) {
      facts.offSpec = rotation::Reason::ProfileChanged;
      facts.otherSettings = true;
    }
  } else if (!wanted.empty() && spec_.adopt != rotation::Adoption::All) {
    warn(rotation::Notice::Phase::Ca, "ConstraintsNotApplied",
         fmt::format("this certificate does not own the CA in secret {}, so {} and {} have no effect: set the name "
                     "constraints where that CA is issued",
                     caOwner(), spec_.setting("ca-permitted-name", "caPermittedNames"),
                     spec_.setting("ca-excluded-name", "caExcludedNames")));
  }
}

std::string Observer::whyNamesAreRefused(const pki::Certificate& ca) const {
  const auto& constraints = ca.nameConstraints();
  const auto cause = constraints.empty() ? "" : pki::explainViolations(constraints, spec_.profile().names);
  return cause.empty() ? "" : fmt::format("certificate {} has {}", quote(ca.commonName()), cause);
}

} // namespace certkeeper::secrets
