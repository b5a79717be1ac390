#include "controllers/ingress/translation.hpp"

#include "base/text.hpp"
#include "base/time.hpp"
#include "controllers/ingress/annotations.hpp"
#include "pki/names.hpp"

#include <algorithm>

namespace certkeeper::controllers::ingress {
namespace {

/// The labels and the spec in one object. An empty field is left out, so that it equals an absent one.
Json followingFields(Json labels, const Json& spec) {
  Json fields{{"metadata", Json::object()}, {"spec", Json::object()}};
  if (!labels.empty()) {
    fields["metadata"]["labels"] = std::move(labels);
  }
  for (const auto* field :
       {"secretName", "issuerRef", "commonName", "dnsNames", "ipAddresses", "emailAddresses", "subject", "duration",
        "renewBefore", "renewBeforePercentage", "usages", "revisionHistoryLimit", "privateKey", "secretTemplate"}) {
    if (const auto& value = at(spec, {field}); !value.empty()) {
      fields["spec"][field] = value;
    }
  }
  return fields;
}

/// Returns false if the entries contradict each other.
bool readTlsEntries(const Json::array_t& entries, Request& request) {
  if (entries.empty()) {
    request.problems.emplace_back("it names an issuer but has no spec.tls: add hosts and a secretName there");
  }
  for (std::size_t index = 0; index < entries.size(); ++index) {
    const auto name = stringAt(entries[index], {"secretName"});
    const auto hosts = stringsAt(entries[index], {"hosts"});
    if (!kube::isDnsSubdomain(name)) {
      request.problems.push_back(fmt::format("spec.tls[{}] gets no Certificate: give it a valid secretName", index));
    } else if (!request.hosts.emplace(name, hosts).second) {
      request.problems.push_back(fmt::format("spec.tls has the secretName {} twice: merge those entries", quote(name)));
      return false;
    } else if (hosts.empty()) {
      request.problems.push_back(fmt::format("spec.tls[{}] gets no Certificate: give it hosts", index));
    }
  }
  return true;
}

Json wantedFields(const Request& request, const std::string& name) {
  auto spec = at(request.shared, {"spec"});
  spec["secretName"] = name;
  Json names{{"dnsNames", Json::array()}, {"ipAddresses", Json::array()}};
  for (const auto& host : request.hosts.at(name)) {
    names[pki::ipToBytes(host).empty() ? "dnsNames" : "ipAddresses"].push_back(host);
  }
  for (const auto* field : {"dnsNames", "ipAddresses"}) {
    auto all = stringsAt(names, {field});
    for (auto& more : stringsAt(spec, {field})) {
      if (std::ranges::count(all, more) == 0) {
        all.push_back(std::move(more));
      }
    }
    spec[field] = all;
  }
  return followingFields(at(request.shared, {"metadata", "labels"}), spec);
}

/// cert-manager writes 2160h as 2160h0m0s, which is no reason for an update.
void keepSpellingOfDurations(Json& spec, const Json& stored) {
  for (const auto* field : {"duration", "renewBefore"}) {
    const auto wanted = parseDuration(stringAt(spec, {field}));
    const auto present = parseDuration(stringAt(stored, {field}));
    if (wanted && present && *wanted == *present) {
      spec[field] = at(stored, {field});
    }
  }
}

} // namespace

std::optional<Request> readIngress(const Json& object) {
  const auto& annotations = at(object, {"metadata", "annotations"});
  if (!namesIssuer(annotations) || !at(object, {"metadata", "deletionTimestamp"}).is_null()) {
    return std::nullopt;
  }
  Request request{.name = kube::nameOf(object), .uid = kube::uidOf(object)};
  const auto spec = specFrom(annotations);
  if (!spec) {
    request.problems.push_back(spec.error().message);
  } else if (readTlsEntries(itemsAt(object, {"spec", "tls"}), request)) {
    auto labels = membersAt(object, {"metadata", "labels"});
    // With this label, `kubectl apply --prune` would delete the Certificate.
    labels.erase("applyset.kubernetes.io/part-of");
    request.shared = followingFields(std::move(labels), *spec);
  }
  if (const auto unknown = unknownAnnotations(annotations); !unknown.empty()) {
    request.problems.push_back(fmt::format("these annotations have no effect: {}", shorten(join(unknown), 300)));
  }
  return request;
}

std::optional<OwnedCertificate> readOwnedCertificate(const Json& object) {
  for (const auto& owner : itemsAt(object, {"metadata", "ownerReferences"})) {
    if (boolAt(owner, {"controller"}) && stringAt(owner, {"kind"}) == ingresses.kind) {
      return OwnedCertificate{kube::uidOf(object), kube::resourceVersionOf(object), stringAt(owner, {"name"}),
                              stringAt(owner, {"uid"}),
                              followingFields(at(object, {"metadata", "labels"}), at(object, {"spec"}))};
    }
  }
  return std::nullopt;
}

Change changeFor(const Request& request, const std::string& name, const OwnedCertificate* existing) {
  if (request.shared.is_null()) {
    return {};
  }
  const auto hosts = request.hosts.find(name);
  if (hosts == request.hosts.end()) {
    return {.verb = existing == nullptr ? Change::Verb::None : Change::Verb::Delete};
  }
  if (hosts->second.empty()) {
    return {};
  }
  auto wanted = wantedFields(request, name);
  if (existing == nullptr) {
    wanted["metadata"]["ownerReferences"].push_back({{"apiVersion", ingresses.apiVersion()},
                                                     {"kind", ingresses.kind},
                                                     {"name", request.name},
                                                     {"uid", request.uid},
                                                     {"controller", true}});
    return {Change::Verb::Create, std::move(wanted)};
  }
  keepSpellingOfDurations(wanted["spec"], at(existing->following, {"spec"}));
  auto patch = Json::diff(existing->following, wanted);
  if (patch.empty()) {
    return {};
  }
  patch.push_back({{"op", "replace"}, {"path", "/metadata/resourceVersion"}, {"value", existing->resourceVersion}});
  return {Change::Verb::Update, std::move(patch)};
}

} // namespace certkeeper::controllers::ingress
