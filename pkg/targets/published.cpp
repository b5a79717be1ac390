#include "targets/published.hpp"

#include "base/text.hpp"

#include <algorithm>

namespace certkeeper::targets {
namespace {

bool holdsOtherData(const Json& object) {
  const auto isOther = [](const auto& entry) { return entry.first != configMapKey; };
  return std::ranges::any_of(membersAt(object, {"data"}), isOther) ||
         std::ranges::any_of(membersAt(object, {"binaryData"}), isOther);
}

Json bundlePatch(const Kind& kind, const Json& object, const std::string& bundle) {
  const std::vector<ClientConfig> changed{{.bundle = bundle}};
  return kind.write(kube::resourceVersionOf(object), changed).body;
}

} // namespace

std::vector<std::string> publishersOf(const Kind& kind, const Json& object) {
  return split(kind.callsServer ? "" : stringAt(object, {"metadata", "annotations", publishedFromAnnotation}), ',');
}

bool wasCreatedByUs(const Json& object) {
  return stringAt(object, {"metadata", "annotations", createdAnnotation}) == "true";
}

Json newPublished(const Name& name, const std::string& certificate, const std::string& bundle) {
  auto object = Json::object();
  // Applying the patch drops the nulls with which it removes fields.
  object.merge_patch(bundlePatch(*name.kind, object, bundle));
  object.merge_patch(publishPatch(*name.kind, object, certificate));
  object["apiVersion"] = name.kind->resource.apiVersion();
  object["kind"] = name.kind->resource.kind;
  auto& metadata = object["metadata"];
  metadata.erase("resourceVersion");
  metadata["name"] = name.name;
  metadata["annotations"][createdAnnotation] = "true";
  return object;
}

Json publishPatch(const Kind& kind, const Json& object, const std::string& certificate) {
  auto publishers = publishersOf(kind, object);
  std::erase(publishers, certificate);
  // Ours goes first, since entries past the limit of the list are ignored.
  publishers.insert(publishers.begin(), certificate);
  Json patch;
  auto& metadata = patch["metadata"];
  metadata["resourceVersion"] = kube::resourceVersionOf(object);
  metadata["labels"][std::string(kind.optInLabel)] = "true";
  metadata["annotations"][publishedFromAnnotation] = join(publishers, ",");
  return patch;
}

std::optional<Json> unpublishPatch(const Kind& kind, const Json& object, const std::string& certificate,
                                   const std::string& bundle, bool trustsOtherCas) {
  auto publishers = publishersOf(kind, object);
  std::erase(publishers, certificate);
  const bool unused = publishers.empty() && stringAt(object, {"metadata", "annotations", injectAnnotation}).empty();
  if (unused && wasCreatedByUs(object) && !holdsOtherData(object) && !trustsOtherCas) {
    return std::nullopt;
  }
  auto patch = bundlePatch(kind, object, bundle);
  auto& metadata = patch["metadata"];
  metadata["annotations"][publishedFromAnnotation] = publishers.empty() ? Json() : Json(join(publishers, ","));
  if (unused) {
    metadata["labels"][std::string(kind.optInLabel)] = nullptr;
    metadata["annotations"][createdAnnotation] = nullptr;
  }
  return patch;
}

} // namespace certkeeper::targets
