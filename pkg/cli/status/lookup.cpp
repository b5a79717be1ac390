#include "cli/status/lookup.hpp"

#include "api/serving_certificate.hpp"
#include "base/text.hpp"
#include "cli/status/stand_in.hpp"
#include "targets/published.hpp"

#include <array>

namespace certkeeper::status {
namespace {

using api::servingCertificates;
/// The objects found under the name that the user gave. Each may be null.
struct FoundObjects {
  std::string tlsSecret;
  Json secret;
  Json resource;
  Json certificate;
  /// Why the ServingCertificate that the TLS Secret names could not be read.
  std::string resourceDenial;
  /// The settings stored in the CA Secret while another tool's leaf is being adopted.
  std::optional<api::Settings> adoption;
};

/// Why the CA of another namespace refuses this ServingCertificate, if its status says so. Only the operator can tell.
std::string refusalOf(const Json& resource) {
  for (const auto& condition : itemsAt(resource, {"status", "conditions"})) {
    if (const auto reason = stringAt(condition, {"reason"});
        reason == "CaNotShared" || reason == "IdentityNotAllowed") {
      return fmt::format("servingcertificate {}/{} is not renewed: {}", kube::namespaceOf(resource),
                         kube::nameOf(resource), printable(stringAt(condition, {"message"})));
    }
  }
  return {};
}

/// Returns the name of the ServingCertificate that last wrote this Secret.
std::string resourceNameOn(const Json& secret) {
  return stringAt(secret, {"metadata", "annotations", secrets::certificateAnnotation});
}

/// Adds the targets for which the status of a ServingCertificate has no room. `configMaps` is null if they are unknown.
void addConfigMaps(CertificateConfig& config, Reader::List configMaps) {
  if (configMaps == nullptr) {
    config.notChecked.push_back(fmt::format(
        "target ConfigMaps beyond the first {} (cannot list configmaps in all namespaces)", api::maxTargetsInStatus));
    return;
  }
  auto& known = config.spec.targets;
  const std::set listed(known.begin(), known.end());
  const auto key = config.spec.ns + '/' + config.resource;
  for (const auto& object : *configMaps) {
    auto name = targets::Name::of({kube::resources::configMap, kube::namespaceOf(object), kube::nameOf(object)});
    const auto asksFor = split(stringAt(object, {"metadata", "annotations", targets::injectAnnotation}), ',');
    const bool isTarget =
        std::ranges::count(asksFor, key) > 0 || std::ranges::count(targets::publishersOf(*name.kind, object), key) > 0;
    if (isTarget && !listed.contains(name)) {
      known.push_back(std::move(name));
    }
  }
}

class Finder {
public:
  Finder(Reader& reader, Query query) : reader_(reader), query_(std::move(query)) {}

  Task<Result<CertificateConfig>> find() {
    auto step = co_await findTlsSecretName();
    if (step && !found_.tlsSecret.empty()) {
      step = co_await readTlsSecret();
    }
    if (step && found_.resource.is_null()) {
      step = co_await readCertificateOfSecret();
    }
    if (step && !found_.certificate.is_null()) {
      auto config = co_await describeCertificate(reader_, query_.standIn, found_.certificate, found_.secret);
      co_return config;
    }
    if (step && isManaged(found_.secret) && !certificateNameOn(found_.secret).empty() && !flagsDescribeIt()) {
      co_return describeLeftOver();
    }
    if (step && !found_.secret.is_null() && !settingsOn(found_.secret)) {
      step = co_await findAdoption();
    }
    auto config = step ? describe() : step.error();
    if (config && itemsAt(found_.resource, {"status", "targets"}).size() >= api::maxTargetsInStatus) {
      const auto* configMaps = co_await reader_.optedInConfigMaps();
      addConfigMaps(*config, configMaps);
    }
    co_return config;
  }

private:
  /// A forbidden object reads as null, because a name is tried as several kinds and the user may have rights to one.
  Task<Result<>> read(kube::Resource resource, std::string name, Json& into) {
    const kube::ObjectRef ref(resource, query_.ns, name);
    auto object = co_await reader_.get(ref);
    if (!object && !object.error().forbidden()) {
      co_return fail("cannot read {}: {}", ref.text(), object.error().message);
    }
    if (!object) {
      denials_.push_back(object.error().message);
    }
    into = object ? std::move(*object) : Json();
    co_return Result<>();
  }

  /// Lists the namespace's managed Secrets that match.
  Task<Result<>> list(const std::function<bool(const Json&)>& matches, std::vector<Json>& into) {
    const auto managed = co_await reader_.managedSecrets(query_.ns);
    if (managed) {
      std::ranges::copy_if(**managed, std::back_inserter(into), matches);
    } else if (managed.error().forbidden()) {
      denials_.push_back(managed.error().message);
    } else {
      co_return fail("cannot list Secrets: {}", managed.error().message);
    }
    co_return Result<>();
  }

  Task<Result<>> findTlsSecretName() {
    const auto& given = query_.given;
    Result<> step;
    if (!query_.name.empty() && query_.kind != ObjectKind::Any) {
      step = co_await findByKind();
    } else if (!query_.name.empty()) {
      step = co_await findByName();
    } else if (!given.tlsSecret.empty()) {
      found_.tlsSecret = trim(given.tlsSecret);
    } else if (!query_.certificate.empty()) {
      step = co_await findByCertificate(query_.certificate);
    } else if (!given.service.empty()) {
      step = co_await findByService(lowerCase(trim(given.service)));
    } else {
      Json ca;
      step = co_await read(kube::resources::secret, std::string(trim(given.caSecret)), ca);
      found_.tlsSecret = tlsSecretOf(ca) == kube::nameOf(ca) ? "" : tlsSecretOf(ca);
    }
    co_return step;
  }

  Task<Result<>> findByKind() {
    Json object;
    Result<> step;
    if (query_.kind == ObjectKind::Certificate) {
      step = co_await findByCertificate(query_.name);
    } else if (query_.kind == ObjectKind::Secret) {
      step = co_await read(kube::resources::secret, query_.name, object);
      found_.tlsSecret = tlsSecretOf(object);
    } else {
      step = co_await read(servingCertificates, query_.name, object);
      if (query_.kind == ObjectKind::Service && !isForService(object)) {
        denials_.clear();
        step = co_await findByService(query_.name);
      } else if (!object.is_null()) {
        found_.tlsSecret = declaredSettings(object).tlsSecret;
        found_.resource = std::move(object);
      }
    }
    co_return step;
  }

  /// An unrelated Secret often has the name of a Service, so a Secret that is not ours is the last choice.
  Task<Result<>> findByName() {
    Json secret;
    auto step = co_await read(kube::resources::secret, query_.name, secret);
    if (step) {
      step = co_await read(servingCertificates, query_.name, found_.resource);
    }
    if (!found_.resource.is_null()) {
      found_.tlsSecret = declaredSettings(found_.resource).tlsSecret;
    } else if (!stringAt(secret, {"metadata", "annotations", secrets::stateAnnotation}).empty()) {
      found_.tlsSecret = tlsSecretOf(secret);
    } else if (step && kube::isDnsLabel(query_.name)) {
      step = co_await findByService(query_.name);
    }
    const bool isOurs = !found_.resource.is_null() || isManaged(secret) || serviceIsStored_;
    if (step && !isOurs && !flagsDescribeIt()) {
      step = co_await findByCertificate(query_.name);
    }
    if (found_.tlsSecret.empty()) {
      found_.tlsSecret = kube::nameOf(secret);
    }
    co_return step;
  }

  /// `run` may also inject the CA of a leaf that cert-manager issues. Its flags then say how to judge that leaf.
  [[nodiscard]] bool flagsDescribeIt() const { return !isNameless(query_.given) || !query_.given.inject.empty(); }

  Task<Result<>> findByCertificate(std::string name) {
    auto step = co_await read(certmanager::certificates, name, found_.certificate);
    if (step && !found_.certificate.is_null()) {
      found_.tlsSecret = stringAt(found_.certificate, {"spec", "secretName"});
      if (!kube::isDnsSubdomain(found_.tlsSecret)) {
        step = fail("certificate {}/{}: spec.secretName is not a valid Secret name: correct it", query_.ns, name);
      }
    }
    co_return step;
  }

  /// Of several Certificates that name one Secret, the one that the Secret names has it.
  Task<Result<>> readCertificateOfSecret() {
    const auto asked = kube::nameOf(found_.certificate);
    const auto marked = certificateNameOn(found_.secret);
    const bool isUsersLeaf = !isManaged(found_.secret) && (flagsDescribeIt() || !service_.empty());
    std::set<std::string> tried{"", asked};
    const std::array names{isUsersLeaf && asked.empty() ? "" : marked, query_.certificate};
    for (const auto& name : names) {
      if (!tried.insert(name).second) {
        continue;
      }
      const kube::ObjectRef ref(certmanager::certificates, query_.ns, name);
      const auto object = co_await reader_.get(ref);
      if (!object && asked.empty()) {
        co_return fail("secret {}/{} belongs to {}, which cannot be read: {}", query_.ns, found_.tlsSecret, ref.text(),
                       object.error().message);
      }
      if (!object || stringAt(*object, {"spec", "secretName"}) != found_.tlsSecret) {
        continue;
      }
      if (!asked.empty()) {
        co_return fail("secret {}/{} already belongs to {}: give certificate {} another spec.secretName", query_.ns,
                       found_.tlsSecret, ref.text(), asked);
      }
      found_.certificate = *object;
      break;
    }
    co_return Result<>();
  }

  [[nodiscard]] CertificateConfig describeLeftOver() const {
    return {.notKept = fmt::format("secret {0}/{1} is no longer renewed, because certificate {0}/{2} was deleted or "
                                   "now names another Secret: delete the Secret if nothing uses it",
                                   query_.ns, found_.tlsSecret, certificateNameOn(found_.secret))};
  }

  Task<Result<>> findByService(std::string service) {
    const std::function<bool(const Json&)> serves = [&service](const Json& secret) {
      return lowerCase(trim(settingsOn(secret).value_or(api::Settings()).service)) == service;
    };
    Json usual;
    auto step = co_await read(kube::resources::secret, service + "-tls", usual);
    std::vector<Json> candidates;
    if (serves(usual)) {
      candidates.push_back(usual);
    } else if (step) {
      step = co_await list(serves, candidates);
    }
    std::set<std::string> names;
    for (const auto& secret : candidates) {
      // Its ServingCertificate may name another TLS Secret by now.
      found_.resource = Json();
      if (step && kube::isDnsSubdomain(resourceNameOn(secret))) {
        step = co_await read(servingCertificates, resourceNameOn(secret), found_.resource);
      }
      names.insert(found_.resource.is_null() ? tlsSecretOf(secret) : declaredSettings(found_.resource).tlsSecret);
    }
    if (names.size() > 1) {
      co_return fail("service {}/{} has several certificates: name one of the Secrets {}", query_.ns, service,
                     join({names.begin(), names.end()}));
    }
    found_.tlsSecret = names.empty() ? kube::nameOf(usual) : *names.begin();
    serviceIsStored_ = !names.empty();
    service_ = found_.tlsSecret.empty() ? "" : service;
    co_return step;
  }

  Task<Result<>> readTlsSecret() {
    auto step = co_await read(kube::resources::secret, found_.tlsSecret, found_.secret);
    const auto marked = resourceNameOn(found_.secret);
    const auto resource = marked.empty() ? query_.resource : marked;
    if (step && !found_.certificate.is_null() && !marked.empty()) {
      co_return fail(
          "secret {}/{} already belongs to servingcertificate {}: give certificate {} another spec.secretName",
          query_.ns, found_.tlsSecret, quote(marked), kube::nameOf(found_.certificate));
    }
    if (step && found_.resource.is_null() && kube::isDnsSubdomain(resource)) {
      const auto denied = denials_.size();
      step = co_await read(servingCertificates, resource, found_.resource);
      if (denials_.size() > denied) {
        found_.resourceDenial = denials_.back();
      }
      if (step && !found_.resource.is_null() && declaredSettings(found_.resource).tlsSecret != found_.tlsSecret) {
        found_.resource = Json();
      }
    } else if (step && !found_.resource.is_null() && !marked.empty() && marked != kube::nameOf(found_.resource)) {
      step = fail(
          "secret {}/{} already belongs to servingcertificate {}: give servingcertificate {} another spec.tlsSecret",
          query_.ns, found_.tlsSecret, quote(marked), kube::nameOf(found_.resource));
    }
    co_return step;
  }

  Task<Result<>> findAdoption() {
    const std::function<bool(const Json&)> isItsCa = [this](const Json& secret) {
      return tlsSecretOf(secret) == found_.tlsSecret && settingsOn(secret);
    };
    std::vector<Json> secrets;
    auto step = co_await list(isItsCa, secrets);
    found_.adoption = secrets.empty() ? std::nullopt : settingsOn(secrets.front());
    co_return step;
  }

  [[nodiscard]] Result<CertificateConfig> describe() const {
    using enum CertificateConfig::Source;
    const auto stored = found_.adoption ? found_.adoption : settingsOn(found_.secret);
    CertificateConfig config{.source = found_.adoption ? Adoption : (stored ? Leaf : Flags)};
    auto settings = stored.value_or(api::Settings{.service = service_});
    if (const auto refusal = refusalOf(found_.resource); !refusal.empty()) {
      return CertificateConfig{.source = Resource, .notKept = refusal};
    }
    if (!found_.resource.is_null()) {
      // The cluster domain may come from the operator's flag, which only the stored settings record.
      settings = overlay({.clusterDomain = settings.clusterDomain}, declaredSettings(found_.resource));
      config.source = Resource;
      config.publishedAs = stringAt(found_.resource, {"spec", "publishCa", "configMap", "name"});
      config.resource = kube::nameOf(found_.resource);
      config.annotations = secrets::ourAnnotations(found_.resource);
    }
    settings.tlsSecret = found_.tlsSecret;
    settings = overlay(settings, query_.given);
    if (!found_.resourceDenial.empty() && settings.inject.empty()) {
      config.resource = resourceNameOn(found_.secret);
      config.unreadable =
          fmt::format("servingcertificate {}/{} cannot be read: {}", query_.ns, config.resource, found_.resourceDenial);
    }
    if (isNameless(settings) || (!query_.name.empty() && found_.tlsSecret.empty())) {
      return explainMissingSettings();
    }
    auto spec = api::resolve(settings, query_.ns,
                             config.resource.empty() ? rotation::Dialect::Flags : rotation::Dialect::Resource);
    if (!spec) {
      return spec.error();
    }
    config.spec = std::move(*spec);
    if (!config.resource.empty()) {
      config.spec.spread = api::spreadOf(query_.ns + '/' + config.resource);
      config.spec.targetsOptIn = true;
    }
    return config;
  }

  [[nodiscard]] Error explainMissingSettings() const {
    if (!found_.secret.is_null()) {
      return fail("secret {}/{} has no stored certkeeper settings, so its names and targets are unknown: give them "
                  "with --service or --dns-name, and --inject",
                  query_.ns, found_.tlsSecret);
    }
    if (!found_.tlsSecret.empty() && denials_.empty()) {
      return fail(
          "secret {}/{} does not exist: check --namespace, and that `certkeeper run` or the operator is running",
          query_.ns, found_.tlsSecret);
    }
    const auto& name = query_.name.empty() ? query_.given.caSecret : query_.name;
    const auto sought = quote(name.empty() ? found_.tlsSecret : name);
    if (!denials_.empty()) {
      return fail("cannot tell whether namespace {} has a certificate named {}: {}", query_.ns, sought,
                  denials_.front());
    }
    if (query_.kind != ObjectKind::Any) {
      return fail("{} {}: `certkeeper status -A` lists every certificate",
                  ObjectName{query_.kind, query_.name}.textIn(query_.ns),
                  query_.kind == ObjectKind::Service ? "has no certificate from certkeeper" : "does not exist");
    }
    return fail("found no certificate named {} in namespace {}: `certkeeper status -A` lists every certificate", sought,
                query_.ns);
  }

  Reader& reader_;
  Query query_;
  FoundObjects found_;
  /// The name of the Service through which the Secret was found.
  std::string service_;
  bool serviceIsStored_ = false;
  /// The errors of the reads that were forbidden.
  std::vector<std::string> denials_;
};

} // namespace

bool isForService(const Json& servingCertificate) {
  return stringAt(servingCertificate, {"metadata", "labels", api::forServiceLabel}) == "true";
}

bool isManaged(const Json& secret) { return stringAt(secret, {"metadata", "labels", secrets::managedLabel}) == "true"; }

std::optional<api::Settings> settingsOn(const Json& secret) {
  return api::storedSettings({.annotations = secrets::ourAnnotations(secret)});
}

bool isNameless(const api::Settings& settings) {
  return settings.service.empty() && settings.dnsNames.empty() && settings.ips.empty() && settings.uris.empty() &&
         settings.commonName.empty();
}

api::Settings overlay(const api::Settings& stored, const api::Settings& given) {
  auto json = api::toJson(stored);
  json.update(api::toJson(given));
  auto settings = api::settingsFromJson(json);
  // The JSON form drops malformed pairs. Keep the flag's text, so that a mistake in it is reported.
  settings.secretKeys = given.secretKeys.empty() ? stored.secretKeys : given.secretKeys;
  return settings;
}

api::Settings declaredSettings(const Json& servingCertificate) {
  auto settings = api::readServingCertificate(servingCertificate).settings;
  for (const auto& target : itemsAt(servingCertificate, {"status", "targets"})) {
    settings.inject.push_back(stringAt(target, {"name"}));
  }
  return settings;
}

std::string tlsSecretOf(const Json& secret) {
  const auto state = secrets::decodeState(stringAt(secret, {"metadata", "annotations", secrets::stateAnnotation}));
  return state && !state->tlsSecret.empty() ? state->tlsSecret : kube::nameOf(secret);
}

std::optional<kube::ObjectRef> caSecretOf(const Json& tlsSecret) {
  const auto state = secrets::decodeState(stringAt(tlsSecret, {"metadata", "annotations", secrets::stateAnnotation}));
  // The layout is `[namespace/]name/key`.
  auto parts = split(state ? state->layout : "", '/');
  if (parts.size() == 2) {
    parts.insert(parts.begin(), kube::namespaceOf(tlsSecret));
  }
  if (parts.size() != 3 || !kube::isDnsLabel(parts[0]) || !kube::isDnsSubdomain(parts[1])) {
    return std::nullopt;
  }
  return kube::ObjectRef(kube::resources::secret, parts[0], parts[1]);
}

Task<Result<CertificateConfig>> findCertificate(Reader& reader, Query query) {
  Finder finder(reader, std::move(query));
  auto config = co_await finder.find();
  co_return config;
}

} // namespace certkeeper::status
