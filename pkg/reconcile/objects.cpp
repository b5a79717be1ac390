#include "reconcile/objects.hpp"

#include "base/text.hpp"
#include "secrets/requesters.hpp"

#include <algorithm>

namespace certkeeper::reconcile {
namespace {

/// Names the field managers that may have changed the field. A manager that removes a field does not own it afterwards,
/// so all other managers are named if the field has no owner.
std::string otherWritersOf(const Json& object, std::string_view field) {
  std::vector<std::string> owners;
  std::vector<std::string> others;
  for (const auto& entry : itemsAt(object, {"metadata", "managedFields"})) {
    const auto manager = stringAt(entry, {"manager"});
    if (manager != kube::fieldManager && stringAt(entry, {"subresource"}).empty()) {
      const bool owns = dumpJson(at(entry, {"fieldsV1"})).find(fmt::format(R"("{}")", field)) != std::string::npos;
      (owns ? owners : others).push_back(quote(manager));
    }
  }
  return join(owners.empty() ? others : owners, " or ");
}

/// Field ownership matters only to server-side apply, so we give it up only on objects that somebody applies.
std::optional<std::size_t> entryToRelease(const Json& object) {
  const auto& entries = itemsAt(object, {"metadata", "managedFields"});
  const auto isOurs = [](const Json& entry) { return stringAt(entry, {"manager"}) == kube::fieldManager; };
  const auto applies = [&](const Json& entry) { return !isOurs(entry) && stringAt(entry, {"operation"}) == "Apply"; };
  const auto ours = std::ranges::find_if(entries, isOurs);
  return ours != entries.end() && std::ranges::any_of(entries, applies) ? std::optional(ours - entries.begin())
                                                                        : std::nullopt;
}

StoredObject readObject(const Json& object, std::string_view field) {
  return {kube::uidOf(object), kube::resourceVersionOf(object), otherWritersOf(object, field)};
}

} // namespace

StoredSecret readSecret(const Json& object) {
  StoredSecret secret{readObject(object, "f:data")};
  auto& content = secret.content;
  content.type = stringAt(object, {"type"});
  content.managed = stringAt(object, {"metadata", "labels", secrets::managedLabel}) == "true";
  content.annotations = secrets::ourAnnotations(object);
  content.state = secrets::decodeState(secrets::valueAt(content.annotations, secrets::stateAnnotation));
  content.otherMetadata = secrets::hashMetadata(at(object, {"metadata"}));
  for (const auto& [key, value] : membersAt(object, {"data"})) {
    content.data.emplace(key, decodeBase64(stringAt(value)).value_or(""));
  }
  for (const auto& owner : itemsAt(object, {"metadata", "ownerReferences"})) {
    secret.ownerUids.push_back(stringAt(owner, {"uid"}));
  }
  secret.requesters = secrets::requestersOf(object);
  return secret;
}

StoredTarget readTarget(const targets::Kind* kind, const Json& object) {
  return {readObject(object, kind->managedField), integerAt(object, {"metadata", "generation"}).value_or(0),
          kind->read(object), kind->releasesField ? entryToRelease(object) : std::nullopt};
}

kube::ObjectRef secretRef(const secrets::Spec& spec, const std::string& name) {
  return {kube::resources::secret, spec.ns, name};
}

Json secretBody(const secrets::SecretChange& change, const StoredSecret* stored) {
  Json body;
  auto& metadata = body["metadata"] = change.metadata;
  metadata["labels"][secrets::managedLabel] = "true";
  for (const auto& [key, value] : change.annotations) {
    if (!value.empty()) {
      metadata["annotations"][key] = value;
    } else if (stored != nullptr && stored->content.annotations.contains(key)) {
      metadata["annotations"][key] = nullptr;
    }
  }
  for (const auto& [key, value] : change.data) {
    if (value) {
      body["data"][key] = encodeBase64(*value);
    } else if (stored != nullptr) {
      body["data"][key] = nullptr;
    }
  }
  if (stored != nullptr) {
    metadata["resourceVersion"] = stored->resourceVersion;
  } else {
    const bool usualKeys =
        change.data.contains(secrets::certificateKey) && change.data.contains(secrets::privateKeyKey);
    body["type"] = usualKeys ? "kubernetes.io/tls" : "Opaque";
  }
  return body;
}

} // namespace certkeeper::reconcile
