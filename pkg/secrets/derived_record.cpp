#include "secrets/derived_record.hpp"

#include "base/text.hpp"
#include "pki/digest.hpp"

#include <nlohmann/json.hpp>

namespace certkeeper::secrets {

std::string encodeRecord(const DerivedRecord& record) {
  auto json = Json::object();
  const auto add = [&json](const char* key, const auto& value) {
    if (!value.empty()) {
      json[key] = value;
    }
  };
  add("settings", record.settings);
  add("data", record.data);
  add("labels", record.labels);
  add("annotations", record.annotations);
  add("accepted", record.accepted);
  return dumpJson(json);
}

std::optional<DerivedRecord> recordIn(const SecretData& secret) {
  const auto text = valueAt(secret.annotations, derivedAnnotation);
  const auto json = text.empty() ? Result<Json>() : parseJson(text);
  if (!json || !json->is_object()) {
    return std::nullopt;
  }
  DerivedRecord record{.settings = stringAt(*json, {"settings"}),
                       .labels = stringsAt(*json, {"labels"}),
                       .annotations = stringsAt(*json, {"annotations"}),
                       .accepted = stringAt(*json, {"accepted"})};
  for (const auto& [key, digest] : membersAt(*json, {"data"})) {
    record.data.emplace(key, stringAt(digest));
  }
  return record;
}

std::string digestOf(const std::vector<std::string_view>& texts) {
  std::string all;
  for (const auto text : texts) {
    all += fmt::format("{}:{}", text.size(), text);
  }
  return pki::sha256Hex(all).substr(0, 24);
}

std::string acceptanceOf(const Spec& spec, const pki::Certificate& leaf) {
  const auto profile = spec.profile();
  std::vector<std::string> parts{leaf.fingerprint(), formatDuration(spec.tlsValidity),
                                 pki::formatSubject(profile.subject), pki::formatSubject({profile.otherNames})};
  for (const auto usage : profile.keyUsages) {
    parts.push_back(fmt::format("key {}", static_cast<int>(usage)));
  }
  for (const auto usage : profile.extendedUsages) {
    parts.push_back(fmt::format("extended {}", static_cast<int>(usage)));
  }
  for (const auto* names : {&profile.names, &profile.nameConstraints.permitted, &profile.nameConstraints.excluded}) {
    parts.insert(parts.end(),
                 {join(names->dnsNames), join(names->ipAddresses), join(names->emailAddresses), join(names->uris)});
  }
  return digestOf({parts.begin(), parts.end()});
}

} // namespace certkeeper::secrets
