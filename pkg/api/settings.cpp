#include "api/settings.hpp"

#include "base/text.hpp"

namespace certkeeper::api {
namespace {

using List = std::vector<std::string>;

Json mapOf(const List& pairs) {
  auto map = Json::object();
  for (const std::string_view pair : pairs) {
    if (const auto equals = pair.find('='); equals != std::string_view::npos) {
      map[std::string(trim(pair.substr(0, equals)))] = trim(pair.substr(equals + 1));
    }
  }
  return map;
}

List pairsOf(const Json& map) {
  List pairs;
  for (const auto& [key, value] : membersAt(map)) {
    pairs.push_back(key + '=' + stringAt(value));
  }
  return pairs;
}

Json encodeSetting(bool value, bool /*isMap*/) { return value; }
Json encodeSetting(const std::string& value, bool isMap) { return isMap ? mapOf(split(value, ',')) : Json(value); }
Json encodeSetting(const List& value, bool isMap) { return isMap ? mapOf(value) : Json(value); }

void decodeSetting(const Json& json, bool /*isMap*/, bool& value) { value = boolAt(json); }
void decodeSetting(const Json& json, bool isMap, std::string& value) {
  value = isMap ? join(pairsOf(json), ",") : stringAt(json);
}
void decodeSetting(const Json& json, bool isMap, List& value) { value = isMap ? pairsOf(json) : stringsAt(json); }

} // namespace

std::span<const Setting> allSettings() {
  using enum Setting::Group;
  static const std::vector<Setting> table{
      {&Settings::service, "service", "service", Certificate, "NAME",
       "The server's Service; the certificate gets its four DNS names"},
      {&Settings::clusterDomain, "cluster-domain", "clusterDomain", Certificate, "DOMAIN",
       "The cluster's DNS domain (default cluster.local)"},
      {&Settings::dnsNames, "dns-name", "dnsNames", Certificate, "NAME", "Another DNS name (repeatable)"},
      {&Settings::ips, "ip", "ips", Certificate, "ADDRESS", "An IP address (repeatable)"},
      {.member = &Settings::usages,
       .flag = "usage",
       .field = "usages",
       .placeholder = "NAME",
       .help = "server (default) or client; give both for mutual TLS (repeatable)",
       .choices = "server client"},
      {&Settings::commonName, "common-name", "commonName", Certificate, "TEXT",
       "The subject's CN, often a client's user name (default: the first DNS name)"},
      {.member = &Settings::organizations,
       .flag = "organization",
       .field = "organizations",
       .placeholder = "TEXT",
       .help = "An organization (O) of the subject, often a client's group (repeatable)",
       .delimiter = '\n'},
      {.member = &Settings::uris,
       .flag = "uri",
       .field = "uris",
       .placeholder = "URI",
       .help = "A URI name, such as a SPIFFE ID (repeatable)",
       .delimiter = '\n'},
      {&Settings::caSecret, "ca-secret", "caSecret", Certificate, "NAME",
       "The Secret for the CA and its key (default SERVICE-ca)"},
      {&Settings::tlsSecret, "tls-secret", "tlsSecret", Certificate, "NAME",
       "The Secret that the server mounts (default SERVICE-tls)"},
      {&Settings::inject, "inject", "inject", Certificate, "KIND/NAME",
       "A target: an object that gets the CA bundle (repeatable).\nKIND is validatingwebhookconfiguration, "
       "mutatingwebhookconfiguration,\ncrd, apiservice, configmap or clustertrustbundle"},
      {&Settings::secretKeys,
       "secret-keys",
       "secretKeys",
       Certificate,
       "KEYS",
       "The TLS Secret's keys (default cert=tls.crt,key=tls.key,ca=ca.crt)",
       {},
       {},
       true},
      {&Settings::secretLabels,
       "secret-label",
       "secretLabels",
       Certificate,
       "KEY=VALUE",
       "A label for both Secrets (repeatable)",
       {},
       {},
       true},
      {&Settings::secretAnnotations,
       "secret-annotation",
       "secretAnnotations",
       Certificate,
       "KEY=VALUE",
       "An annotation for both Secrets (repeatable)",
       {},
       {},
       true,
       '\n'},
      {&Settings::refreshMounts, "refresh-mounts", "refreshMounts", Certificate, "",
       "Annotate the Pods that mount the TLS Secret, so that they see a change at once"},
      {&Settings::combinedPem, "combined-pem", "combinedPem", Certificate, "",
       "Also store the key and the chain as tls-combined.pem"},
      {&Settings::pkcs12PasswordSecret, "pkcs12-password-secret", "pkcs12PasswordSecret", Certificate, "NAME[/KEY]",
       "Also store keystore.p12 and truststore.p12.\nThis Secret holds their password (default key: password)"},
      {.member = &Settings::pkcs12Profile,
       .flag = "pkcs12-profile",
       .field = "pkcs12Profile",
       .placeholder = "NAME",
       .help = "modern (default: AES), or legacy (3DES) for old Java and Windows",
       .choices = "modern legacy"},
      {&Settings::caPermittedNames, "ca-permitted-name", "caPermittedNames", Certificate, "NAME",
       "Limit the CA to a domain, CIDR, uri:DOMAIN or email:DOMAIN (repeatable)"},
      {&Settings::caExcludedNames, "ca-excluded-name", "caExcludedNames", Certificate, "NAME",
       "Forbid the CA to sign for a domain, CIDR, uri:DOMAIN or email:DOMAIN (repeatable)"},
      {&Settings::externalCa, "external-ca", "externalCa", Certificate, "",
       "Use your own CA: wait for the CA Secret, and never create or change it"},
      {&Settings::adopt, "adopt", "adopt", Certificate, "",
       "Take over another tool's Secrets; --adopt=tls takes only the TLS Secret", "all"},
      {&Settings::caValidity, "ca-validity", "caValidity", Rotation, "TIME", "Lifetime of a CA (default 365d)"},
      {&Settings::tlsValidity, "tls-validity", "tlsValidity", Rotation, "TIME",
       "Lifetime of a leaf certificate (default 150d)"},
      {&Settings::caRenewBefore, "ca-renew-before", "caRenewBefore", Rotation, "TIME",
       "Renew the CA this long before it expires (default: a third of its lifetime)"},
      {&Settings::renewBefore, "renew-before", "renewBefore", Rotation, "TIME",
       "Renew the leaf this long before it expires (default: a third of its lifetime)"},
      {&Settings::propagationDelay, "propagation-delay", "propagationDelay", Rotation, "TIME",
       "How long every target must trust a new CA before it signs a leaf (default 2m)"},
      {&Settings::retireAfter, "retire-after", "retireAfter", Rotation, "TIME",
       "Stop trusting the old CA this long after the new one starts to sign\n(default: when the old CA's last leaf has "
       "expired)"},
      {&Settings::keyAlgorithm,
       "key-algorithm",
       "keyAlgorithm",
       Rotation,
       "NAME",
       "ecdsa-p256 (default), ecdsa-p384, rsa-2048, rsa-3072, rsa-4096, ed25519",
       {},
       "ecdsa-p256 ecdsa-p384 rsa-2048 rsa-3072 rsa-4096 ed25519"},
      {&Settings::probe, "probe", "probe", Probes},
  };
  return table;
}

Json toJson(const Settings& settings) {
  const Settings defaults;
  auto json = Json::object();
  for (const auto& setting : allSettings()) {
    const auto encode = [&](auto member) {
      if (settings.*member != defaults.*member) {
        json[std::string(setting.field)] = encodeSetting(settings.*member, setting.isMap);
      }
    };
    std::visit(encode, setting.member);
  }
  if (!settings.caNamespace.empty()) {
    json["caNamespace"] = settings.caNamespace;
  }
  return json;
}

Settings settingsFromJson(const Json& json) {
  Settings settings;
  for (const auto& setting : allSettings()) {
    std::visit([&](auto member) { decodeSetting(at(json, {setting.field}), setting.isMap, settings.*member); },
               setting.member);
  }
  settings.caNamespace = stringAt(json, {"caNamespace"});
  return settings;
}

std::optional<Settings> storedSettings(const secrets::SecretData& tls) {
  const auto json = parseJson(secrets::valueAt(tls.annotations, secrets::specAnnotation));
  return json && json->is_object() ? std::optional(settingsFromJson(*json)) : std::nullopt;
}

} // namespace certkeeper::api
