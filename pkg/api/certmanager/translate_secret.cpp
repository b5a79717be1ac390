#include "api/certmanager/injection.hpp"
#include "api/certmanager/translate_parts.hpp"
#include "base/text.hpp"
#include "kube/labels.hpp"

namespace certkeeper::certmanager {
namespace {

/// An object may have 256 KiB of annotations, and cert-manager's and our state need room too.
constexpr std::size_t maxTemplateBytes = std::size_t{128} * 1024;

secrets::Password readPassword(const Fields& keystore) {
  const auto ref = keystore.object("passwordSecretRef", {"name", "key"});
  secrets::Password password{ref.text("name"), ref.text("key"), keystore.text("password")};
  keystore.require(keystore.has("password") == password.secret.empty(), "",
                   "give either password or passwordSecretRef");
  if (keystore.has("password")) {
    keystore.require(!password.literal.empty(), "password", "it is empty: give a password");
  } else if (keystore.flag("create")) {
    ref.require(kube::isDnsSubdomain(password.secret), "name", quote(password.secret) + " is not a valid Secret name");
    ref.require(!password.key.empty(), "key", "name the key of the Secret that holds the password");
  }
  return password;
}

void readKeystores(const Fields& spec, secrets::Formats& formats) {
  const auto keystores = spec.object("keystores", {"pkcs12", "jks"});
  if (const auto store = keystores.object("pkcs12", {"create", "password", "passwordSecretRef", "profile"});
      store.exists()) {
    using enum pki::Pkcs12Profile;
    const auto profile = std::array{LegacyRc2, LegacyDes, Modern2023, Modern2026}.at(
        store.choice("profile", {"LegacyRC2", "LegacyDES", "Modern2023", "Modern2026"}));
    if (auto password = readPassword(store); store.flag("create")) {
      formats.pkcs12 = {std::move(password), profile};
    }
  }
  if (const auto store = keystores.object("jks", {"create", "password", "passwordSecretRef", "alias"});
      store.exists()) {
    if (auto password = readPassword(store); store.flag("create")) {
      formats.jks = secrets::JksFormat{std::move(password)};
      if (!store.text("alias").empty()) {
        formats.jks->alias = store.text("alias");
        store.require(formats.jks->alias.size() <= 1024, "alias", "give at most 1024 bytes");
      }
    }
  }
}

} // namespace

secrets::Formats readFormats(const Fields& spec) {
  secrets::Formats formats;
  for (const auto& format : spec.objects("additionalOutputFormats", {"type"})) {
    format.require(!format.text("type").empty(), "type", "give DER or CombinedPEM");
    auto& wanted = format.choice("type", {"DER", "CombinedPEM"}) == 0 ? formats.derKey : formats.combinedPem;
    format.require(!std::exchange(wanted, true), "type", "it is listed twice: remove one");
  }
  readKeystores(spec, formats);
  return formats;
}

Json readSecretTemplate(const Fields& spec) {
  const auto fields = spec.object("secretTemplate", {"labels", "annotations"});
  Json metadata;
  for (const std::string kind : {"labels", "annotations"}) {
    for (const auto& [key, json] : membersAt(fields.json(kind))) {
      const auto value = stringAt(json);
      const bool isLabel = kind == "labels";
      // The API server allows capitals in the domain of an annotation, though not of a label.
      fields.require(
          kube::isQualifiedName(isLabel ? key : lowerCase(key)), kind,
          quote(key) +
              " is not a valid key: use at most 63 letters, digits, '-', '_' and '.', after an optional DOMAIN/");
      const bool reserved = key.starts_with(secrets::namePrefix) ||
                            (!isLabel && key.starts_with("cert-manager.io/") && key != allowInjectionAnnotation);
      fields.require(!reserved, kind, quote(key) + " is reserved: use another key");
      fields.require(!isLabel || value.empty() || kube::isLabelValue(value), kind,
                     quote(value) + " is not a valid label value: use at most 63 letters, digits, '-', '_' and '.'");
      metadata[kind][key] = value;
    }
  }
  fields.require(dumpJson(metadata).size() <= maxTemplateBytes, "",
                 fmt::format("give at most {} KiB in all", maxTemplateBytes / 1024));
  return metadata;
}

} // namespace certkeeper::certmanager
