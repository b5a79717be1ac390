#include "controllers/ingress/annotations.hpp"

#include "base/text.hpp"
#include "base/time.hpp"

#include <algorithm>
#include <array>
#include <limits>

namespace certkeeper::controllers::ingress {
namespace {

constexpr std::string_view annotationPrefix = "cert-manager.io/";

Result<Json> asText(const std::string& value) { return Json(value); }

Result<Json> asList(const std::string& value) { return Json(split(value, ',')); }

/// One line of CSV, since a part of a subject may hold a comma. Spaces count, as they do for cert-manager.
Result<Json> asCsv(const std::string& value) {
  std::vector<std::string> fields(1);
  bool quoted = false;
  char previous = 0;
  for (const char c : value) {
    if (c == '"') {
      quoted = !quoted;
      if (quoted && previous == '"') {
        fields.back() += c;
      }
    } else if (c == ',' && !quoted) {
      fields.emplace_back();
    } else {
      fields.back() += c;
    }
    previous = c;
  }
  if (quoted) {
    return fail("a list in CSV: close the quote");
  }
  std::erase(fields, "");
  return Json(fields);
}

Result<Json> asNumber(const std::string& value) {
  const auto number = parseUnsigned(value);
  if (!number || *number > std::numeric_limits<std::int32_t>::max()) {
    return fail("a whole number");
  }
  return Json(*number);
}

/// cert-manager's own CRDs would store a duration in days, which cert-manager then could not read.
Result<Json> asDuration(const std::string& value) {
  if (!parseDuration(value) || value.find('d') != std::string::npos) {
    return fail("a Go duration such as 2160h; there is no unit for days");
  }
  return Json(value);
}

Result<Json> asSecretTemplate(const std::string& value) {
  auto parsed = parseJson(value);
  if (!parsed || !parsed->is_object() || parsed->size() != parsed->count("labels") + parsed->count("annotations")) {
    return fail(R"(JSON such as {{"labels": {{"team": "shop"}}, "annotations": {{}}}})");
  }
  return parsed;
}

struct OptionAnnotation {
  std::string_view name;
  /// The object in the spec that holds the field; empty for the spec itself.
  std::string_view parent;
  std::string_view field;
  /// Its error says what the value should be.
  Result<Json> (*read)(const std::string& value);
};

constexpr auto optionAnnotations = std::to_array<OptionAnnotation>({
    {"issuer", "issuerRef", "name", asText},
    {"issuer-kind", "issuerRef", "kind", asText},
    {"issuer-group", "issuerRef", "group", asText},
    {"cluster-issuer", "issuerRef", "name", asText},
    {"common-name", "", "commonName", asText},
    {"alt-names", "", "dnsNames", asList},
    {"ip-sans", "", "ipAddresses", asList},
    {"email-sans", "", "emailAddresses", asList},
    {"subject-organizations", "subject", "organizations", asCsv},
    {"subject-organizationalunits", "subject", "organizationalUnits", asCsv},
    {"subject-countries", "subject", "countries", asCsv},
    {"subject-provinces", "subject", "provinces", asCsv},
    {"subject-localities", "subject", "localities", asCsv},
    {"subject-postalcodes", "subject", "postalCodes", asCsv},
    {"subject-streetaddresses", "subject", "streetAddresses", asCsv},
    {"subject-serialnumber", "subject", "serialNumber", asText},
    {"duration", "", "duration", asDuration},
    {"renew-before", "", "renewBefore", asDuration},
    {"renew-before-percentage", "", "renewBeforePercentage", asNumber},
    {"usages", "", "usages", asList},
    {"revision-history-limit", "", "revisionHistoryLimit", asNumber},
    {"private-key-algorithm", "privateKey", "algorithm", asText},
    {"private-key-encoding", "privateKey", "encoding", asText},
    {"private-key-size", "privateKey", "size", asNumber},
    {"private-key-rotation-policy", "privateKey", "rotationPolicy", asText},
    {"secret-template", "", "secretTemplate", asSecretTemplate},
});

std::string annotationValue(const Json& annotations, std::string_view name) {
  return std::string(trim(stringAt(annotations, {fmt::format("{}{}", annotationPrefix, name)})));
}

} // namespace

bool namesIssuer(const Json& annotations) {
  return !annotationValue(annotations, "issuer").empty() || !annotationValue(annotations, "cluster-issuer").empty();
}

Result<Json> specFrom(const Json& annotations) {
  const bool clusterWide = !annotationValue(annotations, "cluster-issuer").empty();
  for (const auto* other : {"issuer", "issuer-kind", "issuer-group"}) {
    if (clusterWide && !annotationValue(annotations, other).empty()) {
      return fail("the annotations {0}cluster-issuer and {0}{1} exclude each other: remove one", annotationPrefix,
                  other);
    }
  }
  Json spec;
  spec["issuerRef"] = {{"kind", clusterWide ? "ClusterIssuer" : "Issuer"}, {"group", "cert-manager.io"}};
  spec["usages"] = Json::array({"digital signature", "key encipherment"});
  for (const auto& option : optionAnnotations) {
    const auto value = annotationValue(annotations, option.name);
    if (value.empty()) {
      continue;
    }
    auto read = option.read(value);
    if (!read) {
      return fail("the annotation {}{} is {}, but must be {}", annotationPrefix, option.name, quote(value),
                  read.error().message);
    }
    auto& parent = option.parent.empty() ? spec : spec[std::string(option.parent)];
    parent[std::string(option.field)] = std::move(*read);
  }
  return spec;
}

std::vector<std::string> unknownAnnotations(const Json& annotations) {
  std::vector<std::string> unknown;
  for (const auto& [key, value] : membersAt(annotations)) {
    if (key.starts_with(annotationPrefix) &&
        std::ranges::count(optionAnnotations, std::string_view(key).substr(annotationPrefix.size()),
                           &OptionAnnotation::name) == 0) {
      unknown.push_back(key);
    }
  }
  return unknown;
}

} // namespace certkeeper::controllers::ingress
