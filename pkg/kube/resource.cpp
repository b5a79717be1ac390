#include "kube/resource.hpp"

#include "base/text.hpp"
#include "net/url.hpp"

#include <algorithm>

namespace certkeeper::kube {
namespace {

bool hasLabelShape(std::string_view label) {
  const auto allowed = [](char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '-'; };
  return !label.empty() && label.front() != '-' && label.back() != '-' && std::ranges::all_of(label, allowed);
}

} // namespace

Resource::Resource(std::string apiGroup, std::string groupVersion, std::string pluralName, std::string kindName,
                   bool isNamespaced)
    : group(std::move(apiGroup)), version(std::move(groupVersion)), plural(std::move(pluralName)),
      kind(std::move(kindName)), namespaced(isNamespaced) {}

std::string Resource::apiVersion() const { return group.empty() ? version : group + '/' + version; }

std::string Resource::path(std::string_view ns) const {
  const auto root = group.empty() ? "/api" : "/apis/" + net::percentEncode(group);
  const auto scope = namespaced && !ns.empty() ? "/namespaces/" + net::percentEncode(ns) : "";
  return fmt::format("{}/{}{}/{}", root, net::percentEncode(version), scope, net::percentEncode(plural));
}

ObjectRef::ObjectRef(Resource objectResource, std::string objectNamespace, std::string objectName)
    : resource(std::move(objectResource)), ns(resource.namespaced ? std::move(objectNamespace) : std::string()),
      name(std::move(objectName)) {}

std::string ObjectRef::path() const { return resource.path(ns) + '/' + net::percentEncode(name); }

std::string ObjectRef::text() const {
  return fmt::format("{} {}{}{}", lowerCase(resource.kind), ns, ns.empty() ? "" : "/", name);
}

std::string selectName(std::string_view name) {
  std::string selector = "metadata.name=";
  for (const char c : name) {
    if (c == '\\' || c == ',' || c == '=') {
      selector += '\\';
    }
    selector += c;
  }
  return selector;
}

bool isDnsLabel(std::string_view name) { return name.size() <= 63 && hasLabelShape(name); }

bool isDnsSubdomain(std::string_view name) {
  if (name.size() > 253) {
    return false;
  }
  for (auto dot = name.find('.'); dot != std::string_view::npos; dot = name.find('.')) {
    if (!hasLabelShape(name.substr(0, dot))) {
      return false;
    }
    name.remove_prefix(dot + 1);
  }
  return hasLabelShape(name);
}

bool isPathSegment(std::string_view name) {
  return !name.empty() && name != "." && name != ".." && name.find_first_of("/%") == std::string_view::npos;
}

} // namespace certkeeper::kube
