#include "secrets/derived.hpp"

#include "pki/bundle.hpp"
#include "secrets/cert_manager_metadata.hpp"
#include "secrets/derived_record.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <functional>

namespace certkeeper::secrets {
namespace {

std::string settingsDigest(const Formats& formats) {
  auto text = fmt::format("{} {}", formats.combinedPem, formats.derKey);
  if (const auto& pkcs12 = formats.pkcs12) {
    text += fmt::format(" pkcs12 {}/{} {}", pkcs12->password.secret, pkcs12->password.key,
                        static_cast<int>(pkcs12->profile));
  }
  if (const auto& jks = formats.jks) {
    text += fmt::format(" jks {}/{} {}", jks->password.secret, jks->password.key, jks->alias);
  }
  return digestOf({text});
}

/// Works out how a Secret must change. It makes no file until `change` is called, since keystores take milliseconds.
class Derivation {
public:
  Derivation(const Spec& spec, const DerivedFacts& facts, const issuer::Pair& pair, const pki::Certificates& bundle)
      : spec_(spec), facts_(facts), pair_(pair), bundle_(bundle), stored_(facts.stored ? *facts.stored : nothing()),
        before_(recordIn(stored_)), keyPem_(pair.key.isWithheld() ? "" : pair.key.pem(spec.extras->keyEncoding)),
        chainPem_(pki::encodeBundle(pair.chain)), bundlePem_(pki::encodeBundle(bundle)) {
    record_.settings = settingsDigest(spec.extras->formats);
    planFiles();
    if (spec.extras->certManager) {
      planMetadata(*spec.extras->certManager);
    }
    planRemovals();
  }

  [[nodiscard]] Drift drift() const {
    if (before_ && before_->settings != record_.settings) {
      return Drift::OtherSettings;
    }
    const bool isCurrent = stale_.empty() && metadata_.is_null() && holdsKey() &&
                           valueAt(stored_.annotations, derivedAnnotation) == recordText();
    return isCurrent ? Drift::None : Drift::Stale;
  }

  [[nodiscard]] SecretChange change() && {
    SecretChange change{.metadata = std::move(metadata_)};
    for (const auto& file : stale_) {
      auto bytes = file.make();
      record_.data[file.key] = digestOf({keyPem_, file.inputs, bytes});
      change.data[file.key] = std::move(bytes);
    }
    for (const auto* key : derivedKeys) {
      if (before_ && before_->data.contains(key) && !record_.data.contains(key) && !isPemKey(key)) {
        change.data[key].reset();
      }
    }
    if (!holdsKey()) {
      change.data[spec_.keys.key] = pair_.key.pem(spec_.extras->keyEncoding);
    }
    change.annotations[derivedAnnotation] = recordText();
    return change;
  }

private:
  struct File {
    std::string key;
    /// A digest of what it is made from, besides the private key.
    std::string inputs;
    std::function<std::string()> make;
  };

  static const SecretData& nothing() {
    static const SecretData empty;
    return empty;
  }

  [[nodiscard]] bool holdsKey() const {
    const auto withheld = stored_.withheldKeys.find(spec_.keys.key);
    return withheld == stored_.withheldKeys.end()
               ? valueAt(stored_.data, spec_.keys.key) == keyPem_
               : withheld->second.pemLabel == pair_.key.pemLabel(spec_.extras->keyEncoding);
  }
  [[nodiscard]] bool holds(const pki::Certificate& leaf) const {
    const auto text = valueAt(stored_.data, spec_.keys.certificate);
    if (text == chainPem_) {
      return true;
    }
    const auto held = pki::parseCertificates(text);
    return held && std::ranges::count(*held, leaf) > 0;
  }
  [[nodiscard]] bool isPemKey(std::string_view key) const {
    return key == spec_.keys.certificate || key == spec_.keys.key || key == spec_.keys.bundle;
  }
  [[nodiscard]] std::string recordText() const { return derivesAnything(spec_) ? encodeRecord(record_) : ""; }
  [[nodiscard]] std::string recorded(std::string_view key) const {
    return std::string(before_ ? valueAt(before_->data, key) : "");
  }

  void want(File file) {
    const auto& digest = record_.data[file.key] = recorded(file.key);
    if (digest != digestOf({keyPem_, file.inputs, valueAt(stored_.data, file.key)})) {
      stale_.push_back(std::move(file));
    }
  }

  /// Without its password a keystore stays as it is. The leaf in it is valid for a while yet, and Pods may mount it.
  void wantKeystore(const char* key, const std::optional<std::string>& password, std::string_view contents,
                    std::function<std::string()> make) {
    if (password) {
      want({key, digestOf({record_.settings, *password, contents}), std::move(make)});
    } else if (stored_.data.contains(key)) {
      record_.data[key] = recorded(key);
    }
  }

  /// The chain with its root, which Java needs in order to pick a client certificate that a server will accept.
  [[nodiscard]] pki::Certificates anchoredChain() const {
    auto chain = pair_.chain;
    const auto anchors = chain.back().isSelfSigned() ? pki::Certificates() : pki::anchorsOf({chain.back()}, bundle_);
    if (!anchors.empty() && anchors.front() != chain.back()) {
      chain.push_back(anchors.front());
    }
    return chain;
  }

  void planFiles() {
    const auto& formats = spec_.extras->formats;
    if (formats.combinedPem) {
      want({combinedPemKey, digestOf({chainPem_}),
            [this] { return pair_.key.pem(spec_.extras->keyEncoding) + '\n' + chainPem_; }});
    }
    if (formats.derKey) {
      want({derKeyKey, "", [this] { return pair_.key.der(spec_.extras->keyEncoding); }});
    }
    if (formats.pkcs12) {
      const auto profile = formats.pkcs12->profile;
      wantKeystore(pkcs12KeystoreKey, facts_.pkcs12Password, pki::encodeBundle(anchoredChain()), [this, profile] {
        return pki::pkcs12Keystore(pair_.key, anchoredChain(), *facts_.pkcs12Password, profile);
      });
      wantKeystore(pkcs12TruststoreKey, facts_.pkcs12Password, bundlePem_,
                   [this, profile] { return pki::pkcs12Truststore(bundle_, *facts_.pkcs12Password, profile); });
    }
    if (formats.jks) {
      wantKeystore(jksKeystoreKey, facts_.jksPassword, chainPem_ + bundlePem_, [this, alias = formats.jks->alias] {
        return pki::jksKeystore(pair_.key, pair_.chain, alias, bundle_, *facts_.jksPassword);
      });
      wantKeystore(jksTruststoreKey, facts_.jksPassword, bundlePem_,
                   [this] { return pki::jksTruststore(bundle_, *facts_.jksPassword); });
    }
  }

  /// A null value removes the entry.
  void setMetadata(const char* kind, const std::string& key, const Json& value) {
    if (!holdsMetadata(stored_, kind, key, value)) {
      metadata_[kind][key] = value;
    }
  }

  void planMetadata(const CertManagerIdentity& identity) {
    const auto& leaf = pair_.chain.front();
    const bool keepsLeaf = holds(leaf);
    if (keepsLeaf) {
      record_.accepted = before_ ? before_->accepted : acceptanceOf(spec_, leaf);
    }
    // Annotations that name another issuer are all that shows that this leaf must be replaced.
    const auto wanted =
        certManagerMetadata(keepsLeaf && compareIdentity(identity, stored_) ? nullptr : &identity, leaf);
    for (const auto& [kind, keys] :
         {std::pair("labels", &record_.labels), std::pair("annotations", &record_.annotations)}) {
      for (const auto& [key, value] : membersAt(spec_.metadata, {kind})) {
        keys->push_back(key);
      }
      // The spec's own labels and annotations are left out here. Every write sets them anyway, and an admission policy
      // may change their values.
      for (const auto& [key, value] : membersAt(wanted, {kind})) {
        if (at(spec_.metadata, {kind, key}).is_null()) {
          setMetadata(kind, key, value);
        }
      }
    }
  }

  void planRemovals() {
    const auto before = before_.value_or(DerivedRecord());
    for (const auto& [kind, keys] :
         {std::pair("labels", &before.labels), std::pair("annotations", &before.annotations)}) {
      for (const auto& key : *keys) {
        if (at(spec_.metadata, {kind, key}).is_null()) {
          setMetadata(kind, key, nullptr);
        }
      }
    }
  }

  const Spec& spec_;
  const DerivedFacts& facts_;
  const issuer::Pair& pair_;
  const pki::Certificates& bundle_;
  const SecretData& stored_;
  std::optional<DerivedRecord> before_;
  /// Empty if the key is withheld. The Secret then has none of the files that are made from it, so each is stale.
  std::string keyPem_;
  std::string chainPem_;
  std::string bundlePem_;

  DerivedRecord record_;
  std::vector<File> stale_;
  Json metadata_;
};

} // namespace

bool derivesAnything(const Spec& spec) {
  const auto& extras = *spec.extras;
  return extras.certManager || extras.formats != Formats() || extras.keyEncoding != pki::KeyEncoding::Pkcs8;
}

SecretChange deriveContents(const Spec& spec, const DerivedFacts& facts, const issuer::Pair& pair,
                            const pki::Certificates& bundle) {
  return Derivation(spec, facts, pair, bundle).change();
}

Drift driftOf(const Spec& spec, const DerivedFacts& facts, const issuer::Pair& pair, const pki::Certificates& bundle) {
  return Derivation(spec, facts, pair, bundle).drift();
}

} // namespace certkeeper::secrets
