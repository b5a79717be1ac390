#include "api/settings.hpp"
#include "base/text.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

namespace certkeeper::api {
namespace {

template <class T>
using SettingsField = std::pair<const char*, T Settings::*>;

constexpr std::array<SettingsField<std::string>, 12> textSettings{{
    {"service", &Settings::service},
    {"clusterDomain", &Settings::clusterDomain},
    {"caSecret", &Settings::caSecret},
    {"tlsSecret", &Settings::tlsSecret},
    {"caValidity", &Settings::caValidity},
    {"tlsValidity", &Settings::tlsValidity},
    {"renewBefore", &Settings::renewBefore},
    {"caRenewBefore", &Settings::caRenewBefore},
    {"keyAlgorithm", &Settings::keyAlgorithm},
    {"propagationDelay", &Settings::propagationDelay},
    {"retireAfter", &Settings::retireAfter},
    {"adopt", &Settings::adopt},
}};
constexpr std::array<SettingsField<std::vector<std::string>>, 3> listSettings{
    {{"dnsNames", &Settings::dnsNames}, {"ips", &Settings::ips}, {"inject", &Settings::inject}}};
constexpr std::array<SettingsField<bool>, 2> switchSettings{
    {{"externalCa", &Settings::externalCa}, {"probe", &Settings::probe}}};

const nlohmann::json& member(const nlohmann::json& object, const char* key) {
  static const nlohmann::json absent;
  const auto found = object.find(key);
  return found == object.end() ? absent : *found;
}

std::string textOf(const nlohmann::json& value) { return value.is_string() ? value.get<std::string>() : ""; }

} // namespace

nlohmann::json toJson(const Settings& settings) {
  auto json = nlohmann::json::object();
  const auto writeAll = [&](const auto& fields) {
    for (const auto& [key, field] : fields) {
      if (settings.*field != Settings{}.*field) {
        json[key] = settings.*field;
      }
    }
  };
  writeAll(textSettings);
  writeAll(listSettings);
  writeAll(switchSettings);
  for (const auto& pair : split(settings.secretKeys, ',')) {
    if (const auto parts = split(pair, '='); parts.size() == 2) {
      json["secretKeys"][parts[0]] = parts[1];
    }
  }
  return json;
}

Settings settingsFromJson(const nlohmann::json& json) {
  Settings settings;
  for (const auto& [key, field] : textSettings) {
    settings.*field = textOf(member(json, key));
  }
  for (const auto& [key, field] : listSettings) {
    if (const auto& list = member(json, key); list.is_array()) {
      std::transform(list.begin(), list.end(), std::back_inserter(settings.*field), textOf);
    }
  }
  for (const auto& [key, field] : switchSettings) {
    settings.*field = member(json, key) == true;
  }
  std::vector<std::string> pairs;
  for (const auto* role : {"cert", "key", "ca"}) {
    if (const auto key = textOf(member(member(json, "secretKeys"), role)); !key.empty()) {
      pairs.push_back(fmt::format("{}={}", role, key));
    }
  }
  settings.secretKeys = join(pairs, ",");
  return settings;
}

std::optional<Settings> storedSettings(const secrets::SecretData& tls) {
  const auto json = parseJson(secrets::valueAt(tls.annotations, secrets::specAnnotation));
  return json && json->is_object() ? std::optional(settingsFromJson(*json)) : std::nullopt;
}

} // namespace certkeeper::api
