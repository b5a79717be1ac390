#include "targets/name.hpp"

#include "base/text.hpp"

#include <algorithm>

namespace certkeeper::targets {
namespace {

/// `resource[s][.v1][.group]`
bool spells(std::string_view text, const Kind& kind) {
  auto resource = text.substr(0, text.find('.'));
  auto group = text.substr(std::min(resource.size() + 1, text.size()));
  if (resource.ends_with('s')) {
    resource.remove_suffix(1);
  }
  if (group == "v1" || group.starts_with("v1.")) {
    group.remove_prefix(std::min<std::size_t>(3, group.size()));
  }
  return !resource.empty() && (resource == kind.name || resource == kind.alias) &&
         kind.resource.group.starts_with(group);
}

} // namespace

std::string Name::text() const {
  return ns.empty() ? fmt::format("{}/{}", kind->name, name) : fmt::format("{}/{}/{}", kind->name, ns, name);
}

Result<Name> parseName(std::string_view text, std::string_view ns) {
  const auto parts = split(text, '/');
  if (parts.size() < 2 || parts.size() != static_cast<std::size_t>(std::ranges::count(text, '/')) + 1) {
    return fail("{} is not KIND/NAME, such as validatingwebhookconfiguration/my-webhook", quote(text));
  }
  const auto word = lowerCase(parts.front());
  const auto kind = std::ranges::find_if(kinds(), [&word](const Kind& each) { return spells(word, each); });
  if (kind == kinds().end()) {
    return fail("{} is not a kind that takes a CA bundle: use validatingwebhookconfiguration, "
                "mutatingwebhookconfiguration, crd, apiservice, configmap or clustertrustbundle",
                quote(parts.front()));
  }
  const bool namespaced = kind->resource.namespaced;
  if (parts.size() > (namespaced ? 3 : 2)) {
    return fail("{} has too many parts: write KIND/NAME, or configmap/NAMESPACE/NAME", quote(text));
  }
  if (!kube::isDnsSubdomain(parts.back()) || (parts.size() == 3 && !kube::isDnsLabel(parts[1]))) {
    return fail("{} has no valid object name: a name has lower-case letters, digits, '-' and '.'", quote(text));
  }
  const std::string defaultNamespace(namespaced ? ns : "");
  return Name{&*kind, parts.size() == 3 ? parts[1] : defaultNamespace, parts.back()};
}

} // namespace certkeeper::targets
