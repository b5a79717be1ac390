#include "api/settings.hpp"
#include "base/text.hpp"
#include "kube/labels.hpp"
#include "pki/constraint_text.hpp"
#include "pki/names.hpp"
#include "secrets/derived.hpp"

#include <algorithm>
#include <cctype>
#include <set>

namespace certkeeper::api {
namespace {

constexpr Duration defaultCaValidity = std::chrono::days(365);
constexpr Duration defaultTlsValidity = std::chrono::days(150);
constexpr Duration defaultPropagationDelay = 2min;
/// Certificates count whole seconds, so one that lasts a single second may have expired when it is issued.
constexpr Duration shortestValidity = 2s;

/// For organizations, URIs and name constraints.
constexpr std::size_t maxListed = 64;
constexpr std::size_t maxUriBytes = 2048;

constexpr std::size_t maxMetadataEntries = 64;
/// An object may have 256 KiB of annotations. These are stored twice, and our state needs room too.
constexpr std::size_t maxMetadataBytes = std::size_t{32} * 1024;

template <class T>
void addOnce(std::vector<T>& list, T item) {
  if (std::ranges::find(list, item) == list.end()) {
    list.push_back(std::move(item));
  }
}

bool hasOnlyNameCharacters(std::string_view text) {
  return std::ranges::all_of(text,
                             [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.'; });
}

bool isDataKey(std::string_view key) {
  return !key.empty() && key.size() <= 253 && key != "." && !key.starts_with("..") && hasOnlyNameCharacters(key);
}

bool hasScheme(std::string_view uri) {
  const auto colon = uri.find_first_of(":/?#");
  return colon != std::string_view::npos && uri[colon] == ':' && colon + 1 < uri.size();
}

std::size_t countCharacters(std::string_view utf8) {
  return static_cast<std::size_t>(std::ranges::count_if(utf8, [](char byte) { return (byte & 0xC0) != 0x80; }));
}

/// Fills in a Spec, and remembers the first setting that is wrong.
class Resolver {
public:
  Resolver(const Settings& settings, rotation::Dialect dialect) : settings_(settings) { spec_.dialect = dialect; }

  Result<secrets::Spec> resolve(const std::string& ns) {
    spec_.ns = ns;
    spec_.caNamespace = settings_.caNamespace == ns ? "" : settings_.caNamespace;
    spec_.externalCa = settings_.externalCa;
    spec_.probe = settings_.probe;
    require(kube::isDnsLabel(ns), "namespace",
            quote(ns) + " is not a valid namespace: use lower-case letters, digits and '-'");
    resolveNames();
    resolveSecrets();
    resolveSecretKeys();
    resolveMetadata("secret-label", "labels", settings_.secretLabels);
    resolveMetadata("secret-annotation", "annotations", settings_.secretAnnotations);
    resolveLifetimes();
    resolveChoices();
    resolveProfile();
    resolveCaConstraints();
    resolveFormats();
    if (extras_ != secrets::Extras()) {
      spec_.extras = std::make_shared<const secrets::Extras>(std::move(extras_));
    }
    if (error_) {
      return *error_;
    }
    auto stored = settings_;
    stored.caSecret = spec_.caSecret;
    stored.tlsSecret = spec_.tlsSecret;
    spec_.settings = dumpJson(toJson(stored));
    return std::move(spec_);
  }

private:
  /// Returns the name by which the user knows this setting.
  [[nodiscard]] std::string setting(std::string_view flag) const {
    const auto declared = std::ranges::find(allSettings(), flag, &Setting::flag);
    return spec_.setting(flag, declared == allSettings().end() ? flag : declared->field);
  }

  void require(bool holds, std::string_view flag, const std::string& otherwise) {
    if (!holds && !error_) {
      error_ = fail("{}: {}", setting(flag), otherwise);
    }
  }

  template <class T>
  T take(std::string_view flag, Result<T> result) {
    require(result.has_value(), flag, result ? "" : result.error().message);
    return result ? std::move(*result) : T{};
  }

  std::vector<std::string> few(std::string_view flag, const std::vector<std::string>& items) {
    require(items.size() <= maxListed, flag, fmt::format("give at most {}", maxListed));
    return items.size() <= maxListed ? items : std::vector<std::string>();
  }

  Duration duration(std::string_view flag, const std::string& text, Duration otherwise) {
    return text.empty() ? otherwise : take(flag, parseDuration(text));
  }

  void resolveNames() {
    const auto domain = settings_.clusterDomain.empty()
                            ? "cluster.local"
                            : take("cluster-domain", pki::normalizeDnsName(settings_.clusterDomain));
    if (!settings_.service.empty()) {
      spec_.service = lowerCase(trim(settings_.service));
      require(kube::isDnsLabel(spec_.service), "service",
              quote(settings_.service) +
                  " is not a valid Service name: give the name alone, of at most 63 letters, digits and '-'");
      const auto called = fmt::format("{}.{}.svc", spec_.service, spec_.ns);
      spec_.dnsNames = {called, spec_.service, fmt::format("{}.{}", spec_.service, spec_.ns),
                        take("cluster-domain", pki::normalizeDnsName(fmt::format("{}.{}", called, domain)))};
      // With a shared CA, the short names are left out because they could belong to somebody else. Examples are
      // `kubernetes.default`, and `example.com` for a namespace called `com`.
      if (spec_.caIsForeign()) {
        spec_.dnsNames = {spec_.dnsNames.front(), spec_.dnsNames.back()};
      }
    }
    const bool withinLimit = settings_.dnsNames.size() + settings_.ips.size() <= secrets::maxNames;
    require(withinLimit, "dns-name",
            fmt::format("a certificate takes at most {} names and addresses: use a wildcard", secrets::maxNames));
    if (!withinLimit) {
      return;
    }
    for (const auto& name : settings_.dnsNames) {
      addOnce(spec_.dnsNames, take("dns-name", pki::normalizeDnsName(name)));
    }
    for (const auto& address : settings_.ips) {
      addOnce(spec_.ips, take("ip", pki::normalizeIp(address)));
    }
    const bool isClient = usages() == std::set{pki::ExtendedUsage::ClientAuth};
    const bool hasName = !spec_.dnsNames.empty() || !spec_.ips.empty() || !settings_.uris.empty();
    if (isClient) {
      require(hasName || !settings_.commonName.empty(), "common-name",
              fmt::format("the certificate has no name: give {}, {} or {}", setting("common-name"), setting("uri"),
                          setting("service")));
    } else {
      require(hasName, "service",
              fmt::format("the certificate has no name: give {}, {} or {}", setting("service"), setting("dns-name"),
                          setting("ip")));
    }
  }

  std::set<pki::ExtendedUsage> usages() {
    std::set<pki::ExtendedUsage> all;
    for (const auto& given : settings_.usages) {
      const auto usage = lowerCase(trim(given));
      require(usage == "server" || usage == "client", "usage", quote(given) + " is neither server nor client");
      all.insert(usage == "client" ? pki::ExtendedUsage::ClientAuth : pki::ExtendedUsage::ServerAuth);
    }
    return all.empty() ? std::set{pki::ExtendedUsage::ServerAuth} : all;
  }

  void resolveSecrets() {
    spec_.tlsSecret = trim(settings_.tlsSecret);
    spec_.caSecret = trim(settings_.caSecret);
    require(!spec_.tlsSecret.empty() || !spec_.service.empty(), "tls-secret",
            fmt::format("name the Secret for the certificate and its key, or give {}", setting("service")));
    if (spec_.tlsSecret.empty()) {
      spec_.tlsSecret = spec_.service + "-tls";
    }
    const auto stem = spec_.tlsSecret.substr(0, spec_.tlsSecret.size() - (spec_.tlsSecret.ends_with("-tls") ? 4 : 0));
    const auto usualCaSecret = (spec_.service.empty() ? stem : spec_.service) + "-ca";
    spec_.caSecret = spec_.caSecret.empty() ? usualCaSecret : spec_.caSecret;
    spec_.namesCaSecret = spec_.caSecret != usualCaSecret;
    for (const auto& [flag, name] :
         {std::pair("tls-secret", spec_.tlsSecret), std::pair("ca-secret", spec_.caSecret)}) {
      require(kube::isDnsSubdomain(name), flag,
              quote(name) + " is not a valid Secret name: use lower-case letters, digits, '-' and '.'");
    }
    require(spec_.caSecret != spec_.tlsSecret, "ca-secret",
            fmt::format("{} is also the value of {}, and Pods must not mount the CA's key: name two different Secrets",
                        quote(spec_.caSecret), setting("tls-secret")));
  }

  void resolveSecretKeys() {
    auto& keys = spec_.keys;
    for (const auto& pair : split(settings_.secretKeys, ',')) {
      const auto parts = split(pair, '=');
      const bool known = parts.size() == 2 && (parts[0] == "cert" || parts[0] == "key" || parts[0] == "ca");
      require(known && isDataKey(parts[1]), "secret-keys", quote(pair) + " is not cert=KEY, key=KEY or ca=KEY");
      if (known) {
        (parts[0] == "cert" ? keys.certificate : (parts[0] == "key" ? keys.key : keys.bundle)) = parts[1];
      }
    }
    require(keys.certificate != keys.key && keys.certificate != keys.bundle && keys.key != keys.bundle, "secret-keys",
            "cert, key and ca need three different keys");
  }

  void resolveMetadata(std::string_view flag, const std::string& kind, const std::vector<std::string>& pairs) {
    require(pairs.size() <= maxMetadataEntries, flag, fmt::format("give at most {}", maxMetadataEntries));
    std::size_t bytes = 0;
    for (const std::string_view pair : pairs) {
      const auto equals = std::min(pair.find('='), pair.size());
      const auto key = trim(pair.substr(0, equals));
      const auto value = trim(pair.substr(std::min(equals + 1, pair.size())));
      require(equals < pair.size(), flag, quote(pair) + " is not KEY=VALUE");
      require(kube::isQualifiedName(key), flag,
              quote(key) +
                  " is not a valid key: use at most 63 letters, digits, '-', '_' and '.', after an optional DOMAIN/");
      require(!key.starts_with(secrets::namePrefix), flag, quote(key) + " is reserved for certkeeper: use another key");
      require(kind != "labels" || kube::isLabelValue(value), flag,
              quote(value) + " is not a valid label value: use at most 63 letters, digits, '-', '_' and '.'");
      spec_.metadata[kind][std::string(key)] = value;
      bytes += pair.size();
    }
    require(bytes <= maxMetadataBytes, flag, fmt::format("give at most {} KiB in all", maxMetadataBytes / 1024));
  }

  void requireWindow(std::string_view flag, Duration window, std::string_view validityFlag, Duration validity) {
    require(validity >= shortestValidity, validityFlag,
            fmt::format("must be at least {}", formatDuration(shortestValidity)));
    require(window > 0ms && window < validity, flag,
            fmt::format("{} must be more than 0 and shorter than {} ({})", formatDuration(window),
                        setting(validityFlag), formatDuration(validity)));
  }

  void resolveLifetimes() {
    spec_.caValidity = duration("ca-validity", settings_.caValidity, defaultCaValidity);
    spec_.tlsValidity = duration("tls-validity", settings_.tlsValidity, defaultTlsValidity);
    spec_.caRenewBefore = duration("ca-renew-before", settings_.caRenewBefore, spec_.caValidity / 3);
    spec_.renewBefore = duration("renew-before", settings_.renewBefore, spec_.tlsValidity / 3);
    requireWindow("ca-renew-before", spec_.caRenewBefore, "ca-validity", spec_.caValidity);
    requireWindow("renew-before", spec_.renewBefore, "tls-validity", spec_.tlsValidity);
    require(
        spec_.tlsValidity <= spec_.caValidity, "tls-validity",
        fmt::format(
            "{} is longer than {} ({}), and a leaf cannot outlive its CA: shorten it, or lengthen the CA's validity",
            formatDuration(spec_.tlsValidity), setting("ca-validity"), formatDuration(spec_.caValidity)));

    const auto window = std::min(spec_.renewBefore, spec_.caRenewBefore);
    spec_.propagationDelay =
        duration("propagation-delay", settings_.propagationDelay, std::min(defaultPropagationDelay, window / 4));
    require(spec_.propagationDelay < window, "propagation-delay",
            fmt::format("{} must be shorter than both {} ({}) and {} ({})", formatDuration(spec_.propagationDelay),
                        setting("renew-before"), formatDuration(spec_.renewBefore), setting("ca-renew-before"),
                        formatDuration(spec_.caRenewBefore)));
    if (!settings_.retireAfter.empty()) {
      spec_.retireAfter = take("retire-after", parseDuration(settings_.retireAfter));
    }
  }

  void resolveChoices() {
    for (const auto& target : settings_.inject) {
      addOnce(spec_.targets, take("inject", targets::parseName(target, spec_.ns)));
    }
    if (!settings_.keyAlgorithm.empty()) {
      spec_.keyAlgorithm = take("key-algorithm", pki::parseKeyAlgorithm(settings_.keyAlgorithm));
    }
    const auto adopt = lowerCase(trim(settings_.adopt));
    if (adopt == "all" || adopt == "true") {
      spec_.adopt = rotation::Adoption::All;
    } else if (adopt == "tls") {
      spec_.adopt = rotation::Adoption::Tls;
    } else {
      require(adopt.empty() || adopt == "false", "adopt", quote(settings_.adopt) + " is neither all nor tls");
    }
  }

  /// Text for a subject is an identity, so it is checked and never changed.
  std::string attribute(std::string_view flag, const std::string& text) {
    require(!text.empty() && trim(text) == text && printable(text) == text &&
                countCharacters(text) <= pki::maxAttributeLength,
            flag,
            fmt::format("{} must have 1 to {} printable characters, and no space at either end", quote(text),
                        pki::maxAttributeLength));
    return text;
  }

  pki::Subject subject() {
    pki::SubjectFields fields;
    const auto fitting =
        std::ranges::find_if(spec_.dnsNames, [](const auto& name) { return name.size() <= pki::maxAttributeLength; });
    if (!settings_.commonName.empty()) {
      fields.commonName = attribute("common-name", settings_.commonName);
    } else if (fitting != spec_.dnsNames.end()) {
      fields.commonName = *fitting;
    }
    for (const auto& organization : few("organization", settings_.organizations)) {
      addOnce(fields.organizations, attribute("organization", organization));
    }
    return pki::makeSubject(fields);
  }

  /// A custom subject gets no default organization, because a server may treat an organization as a group.
  void resolveProfile() {
    auto profile = spec_.profile();
    if (usages() == profile.extendedUsages && settings_.commonName.empty() && settings_.organizations.empty() &&
        settings_.uris.empty()) {
      return;
    }
    profile.extendedUsages = usages();
    profile.subject = subject();
    profile.names = {};
    for (const auto& given : few("uri", settings_.uris)) {
      const std::string uri(trim(given));
      require(hasScheme(uri) && uri.size() <= maxUriBytes && pki::checkProfile({.names = {.uris = {uri}}}), "uri",
              fmt::format("{} is not a URI of at most {} bytes; write one as spiffe://example.org/web", quote(given),
                          maxUriBytes));
      addOnce(profile.names.uris, uri);
    }
    if (!profile.extendedUsages.contains(pki::ExtendedUsage::ServerAuth)) {
      const auto called = std::ranges::find_if(
          spec_.targets, [](const auto& target) { return target.kind != nullptr && target.kind->callsServer; });
      require(!spec_.probe && called == spec_.targets.end(), "usage",
              fmt::format("{} needs a server certificate: add server to {}",
                          spec_.probe ? setting("probe") : "a webhook or an APIService", setting("usage")));
    }
    extras_.profile = std::move(profile);
  }

  void resolveCaConstraints() {
    auto& constraints = extras_.caNameConstraints;
    constraints = {take("ca-permitted-name", pki::parseSubtrees(few("ca-permitted-name", settings_.caPermittedNames))),
                   take("ca-excluded-name", pki::parseSubtrees(few("ca-excluded-name", settings_.caExcludedNames)))};
    if (constraints.empty()) {
      return;
    }
    const auto* flag = constraints.permitted.size() > 0 ? "ca-permitted-name" : "ca-excluded-name";
    require(
        !spec_.externalCa, flag,
        fmt::format(
            "certkeeper cannot put name constraints on the CA that you supply with {}: remove one of the two settings",
            setting("external-ca")));
    const auto cause = pki::explainViolations(
        constraints,
        {spec_.dnsNames, spec_.ips, {}, extras_.profile ? extras_.profile->names.uris : std::vector<std::string>()});
    require(cause.empty(), flag,
            fmt::format("the CA would have {}: allow those names, or give only the names that you need with {}", cause,
                        setting("dns-name")));
  }

  void resolveFormats() {
    auto& formats = extras_.formats;
    formats.combinedPem = settings_.combinedPem;
    const auto profile = lowerCase(trim(settings_.pkcs12Profile));
    require(profile.empty() || profile == "modern" || profile == "legacy", "pkcs12-profile",
            quote(settings_.pkcs12Profile) + " is neither modern nor legacy");
    if (const auto source = trim(settings_.pkcs12PasswordSecret); !source.empty()) {
      const auto slash = source.find('/');
      const secrets::Password password{
          .secret = std::string(source.substr(0, slash)),
          .key = std::string(slash == std::string_view::npos ? "password" : source.substr(slash + 1))};
      // It is not quoted, in case it is the password itself.
      require(kube::isDnsSubdomain(password.secret) && isDataKey(password.key), "pkcs12-password-secret",
              "give the name of a Secret in this namespace, as NAME or NAME/KEY");
      formats.pkcs12 = {password, profile == "legacy" ? pki::Pkcs12Profile::LegacyDes : pki::Pkcs12Profile::Modern2023};
    }
    require(profile.empty() || formats.pkcs12, "pkcs12-profile", "requires " + setting("pkcs12-password-secret"));
    for (const auto& key : {spec_.keys.certificate, spec_.keys.key, spec_.keys.bundle}) {
      require(formats == secrets::Formats() || std::ranges::count(secrets::derivedKeys, key) == 0, "secret-keys",
              quote(key) + " is reserved for another output format: choose another key");
    }
  }

  const Settings& settings_;
  secrets::Spec spec_;
  secrets::Extras extras_;
  std::optional<Error> error_;
};

} // namespace

Result<secrets::Spec> resolve(const Settings& settings, const std::string& ns, rotation::Dialect dialect) {
  return Resolver(settings, dialect).resolve(ns);
}

} // namespace certkeeper::api
