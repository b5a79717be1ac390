#include "kube/protocol.hpp"

#include "base/text.hpp"
#include "kube/framing.hpp"
#include "net/url.hpp"

#include <iomanip>
#include <sstream>

namespace certkeeper::kube {
namespace {

constexpr std::string_view jsonType = "application/json";
/// Caps `Retry-After`, so that a proxy cannot delay a repair for hours.
constexpr std::chrono::seconds longestRetryAfter = 2min;

/// An empty value adds nothing.
void addParameter(net::Request& request, std::string_view name, std::string_view value) {
  if (!value.empty()) {
    const char separator = request.target.find('?') == std::string::npos ? '?' : '&';
    request.target += fmt::format("{}{}={}", separator, name, net::percentEncode(value));
  }
}

net::Request selectionRequest(const Resource& resource, const Selection& selection, std::string_view metadataKind) {
  auto request = getRequest(resource.path(selection.ns));
  if (selection.metadataOnly) {
    request.headers = {{"Accept", fmt::format("{0};as={1};g=meta.k8s.io;v=v1,{0}", jsonType, metadataKind)}};
  }
  addParameter(request, "fieldSelector", selection.fieldSelector);
  addParameter(request, "labelSelector", selection.labelSelector);
  return request;
}

net::Request bodyRequest(std::string method, std::string path, std::string_view type, const Json& body) {
  auto request = getRequest(std::move(path));
  request.method = std::move(method);
  request.headers.emplace_back("Content-Type", type);
  request.body = dumpJson(body);
  return request;
}

net::Request writeRequest(std::string method, std::string path, std::string_view type, const Json& body,
                          const WriteOptions& options) {
  if (!options.subresource.empty()) {
    path += '/' + net::percentEncode(options.subresource);
  }
  auto request = bodyRequest(std::move(method), std::move(path), type, body);
  addParameter(request, "fieldManager", fieldManager);
  addParameter(request, "dryRun", options.dryRun ? "All" : "");
  addParameter(request, "fieldValidation", options.skipsFieldValidation ? "Ignore" : "");
  return request;
}

std::string_view contentTypeOf(PatchType type) {
  switch (type) {
  case PatchType::JsonPatch: return "application/json-patch+json";
  case PatchType::Merge: return "application/merge-patch+json";
  case PatchType::Strategic: return "application/strategic-merge-patch+json";
  case PatchType::Apply: break;
  }
  return "application/apply-patch+yaml";
}

} // namespace

net::Request getRequest(std::string path) {
  net::Request request("GET", std::move(path));
  request.headers.emplace_back("Accept", jsonType);
  return request;
}

net::Request listRequest(const Resource& resource, const ListOptions& options) {
  auto request = selectionRequest(resource, options, "PartialObjectMetadataList");
  addParameter(request, "limit", options.limit > 0 ? std::to_string(options.limit) : "");
  addParameter(request, "continue", options.continueToken);
  return request;
}

net::Request watchRequest(const Resource& resource, const WatchOptions& options, std::chrono::seconds lifetime) {
  auto request = selectionRequest(resource, options, "PartialObjectMetadata");
  addParameter(request, "watch", "true");
  addParameter(request, "resourceVersion", options.resourceVersion);
  addParameter(request, "allowWatchBookmarks", "true");
  addParameter(request, "timeoutSeconds", std::to_string(lifetime.count()));
  return request;
}

net::Request createRequest(const Resource& resource, std::string_view ns, const Json& object,
                           const WriteOptions& options) {
  return writeRequest("POST", resource.path(ns), jsonType, object, options);
}

net::Request patchRequest(const ObjectRef& ref, PatchType type, const Json& body, const WriteOptions& options) {
  auto request = writeRequest("PATCH", ref.path(), contentTypeOf(type), body, options);
  addParameter(request, "force", type == PatchType::Apply ? "true" : "");
  return request;
}

net::Request removeRequest(const ObjectRef& ref, const RemoveOptions& options) {
  auto body = Json::object();
  if (!options.uid.empty()) {
    body["preconditions"]["uid"] = options.uid;
  }
  if (!options.resourceVersion.empty()) {
    body["preconditions"]["resourceVersion"] = options.resourceVersion;
  }
  return bodyRequest("DELETE", ref.path(), jsonType, body);
}

Json creatingApply(const ObjectRef& ref, Json object) {
  auto identity = Json::object();
  identity["apiVersion"] = ref.resource.apiVersion();
  identity["kind"] = ref.resource.kind;
  identity["metadata"]["name"] = ref.name;
  if (!ref.ns.empty()) {
    identity["metadata"]["namespace"] = ref.ns;
  }
  // No stored object has this version, and the server ignores it when it creates one.
  identity["metadata"]["resourceVersion"] = "1";
  object.merge_patch(identity);
  return object;
}

Result<Json> parseReply(std::string_view text) {
  auto whole = parseJson(text);
  return whole ? std::move(whole) : parseJson(SubtreeFilter({"managedFields"}).feed(text));
}

std::optional<Duration> retryAfter(const net::Response& response) {
  const auto values = net::headerValues(response.headers, "Retry-After");
  if ((response.status != 429 && response.status < 500) || values.empty()) {
    return std::nullopt;
  }
  const auto seconds = parseUnsigned(values.front());
  if (!seconds) {
    return std::nullopt;
  }
  return std::clamp(std::chrono::seconds(*seconds), 1s, longestRetryAfter);
}

std::vector<std::string> warningsOf(const net::Response& response) {
  std::vector<std::string> warnings;
  for (const auto& value : net::headerValues(response.headers, "Warning")) {
    // 299 - "text", 299 - "more"
    std::istringstream fields(value);
    for (std::string code, agent, text; fields >> code >> agent >> std::quoted(text);
         fields.ignore(static_cast<std::streamsize>(value.size()), ',')) {
      if (code == "299" && !text.empty()) {
        warnings.push_back(text);
      }
    }
  }
  return warnings;
}

} // namespace certkeeper::kube
