#include "secrets/stored.hpp"

#include "base/text.hpp"
#include "pki/digest.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace certkeeper::secrets {
namespace {

constexpr std::string_view forceOption = "force=true";
constexpr std::string_view retireAfterOption = "retire-after=";

/// A token may be any text, but a leaked key must not stay trusted for a typing mistake.
bool isMisspeltOption(std::string_view part) {
  const auto word = lowerCase(part);
  const auto name = word.substr(0, word.find('='));
  const bool looksLikeOne = name != word && (name.find("retire") != std::string::npos || name.ends_with("force"));
  return (looksLikeOne || word == "force" || word == "--force") && part != forceOption && part != "force=false";
}

/// Names each stored field once, for writing and for reading.
void forEachField(auto& record, auto&& visit) {
  visit("addedAt", record.addedAt);
  visit("notAfter", record.notAfter);
  visit("longestLeaf", record.longestLeaf);
  visit("leavesUntil", record.leavesUntil);
  visit("activeSince", record.activeSince);
  visit("switchedAt", record.switchedAt);
  visit("retireBy", record.retireBy);
  visit("retired", record.retired);
  visit("forcedOut", record.forcedOut);
  visit("retiresOthersAfter", record.retiresOthersAfter);
  visit("forcesSwitch", record.forcesSwitch);
  visit("swept", record.swept);
}

void forEachStateField(auto& state, auto&& visit) {
  visit("certificate", state.certificate);
  visit("pair", state.pair);
  visit("authorities", state.history.records);
  visit("requests", state.history.requests);
  visit("tlsSecret", state.tlsSecret);
  visit("renewBefore", state.renewBefore);
  visit("signer", state.signer);
  visit("root", state.root);
  visit("layout", state.layout);
  visit("externalCa", state.externalCa);
  visit("heldBy", state.heldBy);
}

/// Leaves out the fields that have their default.
struct FieldWriter {
  template <class T>
  void operator()(const char* key, const T& value) {
    if (value != T{}) {
      object[key] = encode(value);
    }
  }

  static Json encode(const auto& value) { return value; }
  static Json encode(WallTime time) { return formatTime(time, TimePrecision::Milliseconds); }
  static Json encode(Duration duration) { return formatDuration(duration); }
  static Json encode(const rotation::CaRecord& record) {
    FieldWriter writer;
    forEachField(record, writer);
    return std::move(writer.object);
  }
  template <class T>
  static Json encode(const std::optional<T>& value) {
    return encode(*value);
  }
  template <class T>
  static Json encode(const std::map<std::string, T>& values) {
    auto members = Json::object();
    for (const auto& [key, value] : values) {
      members[key] = encode(value);
    }
    return members;
  }

  Json object = Json::object();
};

struct FieldReader {
  template <class T>
  void operator()(const char* key, T& value) {
    if (const auto found = object.find(key); found != object.end()) {
      intact = decode(*found, value) && intact;
    }
  }

  static bool decode(const Json& json, bool& value) {
    value = json == true;
    return json.is_boolean();
  }
  static bool decode(const Json& json, std::string& value) {
    value = json.is_string() ? json.get<std::string>() : "";
    return json.is_string();
  }
  static bool decode(const Json& json, WallTime& value) {
    const auto time = json.is_string() ? parseTime(json.get_ref<const std::string&>()) : std::nullopt;
    value = time.value_or(value);
    return time.has_value();
  }
  static bool decode(const Json& json, Duration& value) {
    const auto duration = parseDuration(json.is_string() ? json.get<std::string>() : "");
    value = duration ? *duration : value;
    return duration.has_value();
  }
  static bool decode(const Json& json, rotation::CaRecord& record) {
    FieldReader reader{json, json.is_object()};
    forEachField(record, reader);
    return reader.intact;
  }
  static bool decode(const Json& json, std::vector<std::string>& values) {
    return json.is_array() && std::all_of(json.begin(), json.end(),
                                          [&values](const Json& item) { return decode(item, values.emplace_back()); });
  }
  template <class T>
  static bool decode(const Json& json, std::optional<T>& value) {
    return decode(json, value.emplace());
  }
  template <class T>
  static bool decode(const Json& json, std::map<std::string, T>& values) {
    if (!json.is_object()) {
      return false;
    }
    return std::ranges::all_of(json.get_ref<const Json::object_t&>(),
                               [&values](const auto& entry) { return decode(entry.second, values[entry.first]); });
  }

  const Json& object;
  bool intact = true;
};

} // namespace

std::string_view valueAt(const StringMap& map, std::string_view key) {
  const auto found = map.find(key);
  return found == map.end() ? std::string_view() : found->second;
}

StringMap ourAnnotations(const Json& object) {
  StringMap annotations;
  for (const auto* key : {stateAnnotation, specAnnotation, derivedAnnotation, certificateAnnotation,
                          createdForAnnotation, rotateLeafAnnotation, rotateCaAnnotation, shareWithAnnotation,
                          shareSelectorAnnotation, allowedDnsNamesAnnotation, allowedIpRangesAnnotation,
                          allowedCommonNamesAnnotation, allowedOrganizationsAnnotation, allowedUrisAnnotation}) {
    if (const auto& value = at(object, {"metadata", "annotations", key}); value.is_string()) {
      annotations.emplace(key, stringAt(value));
    }
  }
  return annotations;
}

MetadataHashes hashMetadata(const Json& metadata) {
  const std::hash<std::string> hash;
  MetadataHashes hashes;
  for (const auto* kind : {"labels", "annotations"}) {
    for (const auto& [key, value] : membersAt(metadata, {kind})) {
      if (!key.starts_with(namePrefix)) {
        hashes.emplace_back(hash(kind + key), hash(stringAt(value)));
      }
    }
  }
  return hashes;
}

bool holdsMetadata(const SecretData& secret, const char* kind, const std::string& key, const Json& value) {
  // Our own keys have no hashes, and are not the spec's to set.
  if (key.starts_with(namePrefix)) {
    return true;
  }
  const std::hash<std::string> hash;
  const auto found = std::ranges::find(secret.otherMetadata, hash(kind + key), &MetadataHashes::value_type::first);
  return found == secret.otherMetadata.end() ? value.is_null()
                                             : !value.is_null() && found->second == hash(stringAt(value));
}

std::string storedCaName(const Spec& spec) { return spec.caIsForeign() ? spec.caKey() : spec.caSecret; }

std::string layoutOf(const Spec& spec) { return storedCaName(spec) + '/' + spec.keys.certificate; }

std::string encodeState(const State& state) {
  FieldWriter writer;
  writer.object["version"] = state.version;
  forEachStateField(state, writer);
  return writer.object.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::optional<State> decodeState(std::string_view text) {
  const auto parsed = parseJson(text);
  if (!parsed) {
    return std::nullopt;
  }
  const auto& json = *parsed;
  const auto version = json.find("version");
  if (version == json.end() || !version->is_number_unsigned() || *version == 0 || *version > 1'000'000) {
    return std::nullopt;
  }
  State state{.version = version->get<int>()};
  FieldReader reader{json};
  if (state.version <= formatVersion) {
    forEachStateField(state, reader);
  }
  return reader.intact ? std::optional(std::move(state)) : std::nullopt;
}

std::string requestId(rotation::Request::Kind kind, std::string_view token) {
  return (kind == rotation::Request::Kind::Ca ? "ca-" : "leaf-") + pki::sha256Hex(trim(token)).substr(0, 16);
}

std::string tokenFor(const rotation::Request& request, std::string stem) {
  if (request.retireAfter) {
    stem += fmt::format(",{}{}", retireAfterOption, formatDuration(*request.retireAfter));
  }
  return request.force ? fmt::format("{},{}", stem, forceOption) : stem;
}

Result<std::vector<rotation::Request>> requestsIn(const StringMap& annotations) {
  std::vector<rotation::Request> requests;
  if (const auto token = trim(valueAt(annotations, rotateLeafAnnotation)); !token.empty()) {
    requests.push_back({.kind = rotation::Request::Kind::Leaf, .id = requestId(rotation::Request::Kind::Leaf, token)});
  }
  if (const auto token = trim(valueAt(annotations, rotateCaAnnotation)); !token.empty()) {
    rotation::Request request{.kind = rotation::Request::Kind::Ca, .id = requestId(rotation::Request::Kind::Ca, token)};
    for (const auto& part : split(token, ',')) {
      request.force |= part == forceOption;
      if (part.starts_with(retireAfterOption)) {
        const auto retireAfter = parseDuration(part.substr(retireAfterOption.size()));
        if (!retireAfter) {
          return fail("annotation {}: {}{}", rotateCaAnnotation, retireAfterOption, retireAfter.error().message);
        }
        request.retireAfter = *retireAfter;
      } else if (token != "force" && isMisspeltOption(part)) {
        return fail("annotation {}: {} is not a known option: write TOKEN,{}TIME or TOKEN,{}", rotateCaAnnotation,
                    quote(part), retireAfterOption, forceOption);
      }
    }
    requests.push_back(std::move(request));
  }
  return requests;
}

} // namespace certkeeper::secrets
