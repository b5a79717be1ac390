#include "rotation/target_name.hpp"

#include "base/text.hpp"

#include <algorithm>
#include <array>

namespace certkeeper::rotation {
namespace {

struct Spelling {
  TargetKind kind;
  std::string_view usual;
  std::string_view other;
  std::string_view group;
};

constexpr std::array<Spelling, 5> spellings{{
    {TargetKind::ValidatingWebhooks, "validatingwebhookconfiguration", "", "admissionregistration.k8s.io"},
    {TargetKind::MutatingWebhooks, "mutatingwebhookconfiguration", "", "admissionregistration.k8s.io"},
    {TargetKind::Crd, "crd", "customresourcedefinition", "apiextensions.k8s.io"},
    {TargetKind::ApiService, "apiservice", "", "apiregistration.k8s.io"},
    {TargetKind::ConfigMap, "configmap", "cm", ""},
}};

/// `resource[s][.v1][.group]`
bool spells(std::string_view text, const Spelling& spelling) {
  auto resource = text.substr(0, text.find('.'));
  auto group = text.substr(std::min(resource.size() + 1, text.size()));
  if (resource.ends_with('s')) {
    resource.remove_suffix(1);
  }
  if (group == "v1" || group.starts_with("v1.")) {
    group.remove_prefix(std::min<std::size_t>(3, group.size()));
  }
  return !resource.empty() && (resource == spelling.usual || resource == spelling.other) &&
         spelling.group.starts_with(group);
}

bool isAlphanumeric(char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9'); }

} // namespace

bool isObjectName(std::string_view name) {
  const auto parts = split(name, '.');
  return !name.empty() && name.size() <= 253 && join(parts, ".") == name &&
         std::ranges::all_of(parts, [](const std::string& part) {
           return isAlphanumeric(part.front()) && isAlphanumeric(part.back()) &&
                  std::ranges::all_of(part, [](char c) { return isAlphanumeric(c) || c == '-'; });
         });
}

bool isLabelName(std::string_view name) {
  return name.size() <= 63 && name.find('.') == std::string_view::npos && isObjectName(name);
}

std::string TargetName::text() const {
  const auto usual = std::ranges::find(spellings, kind, &Spelling::kind)->usual;
  return ns.empty() ? fmt::format("{}/{}", usual, name) : fmt::format("{}/{}/{}", usual, ns, name);
}

Result<TargetName> parseTargetName(std::string_view text, std::string_view ns) {
  const auto parts = split(text, '/');
  if (parts.size() < 2 || parts.size() != static_cast<std::size_t>(std::ranges::count(text, '/')) + 1) {
    return fail("{} is not KIND/NAME, such as validatingwebhookconfiguration/my-webhook", quote(text));
  }
  const auto kind = lowerCase(parts.front());
  const auto* spelling = std::ranges::find_if(spellings, [&kind](const Spelling& each) { return spells(kind, each); });
  if (spelling == spellings.end()) {
    return fail("{} holds no CA bundle: use validatingwebhookconfiguration, mutatingwebhookconfiguration, crd, "
                "apiservice or configmap",
                quote(parts.front()));
  }
  const bool namespaced = spelling->kind == TargetKind::ConfigMap;
  if (parts.size() > (namespaced ? 3 : 2)) {
    return fail("{} has too many parts: write KIND/NAME, or configmap/NAMESPACE/NAME", quote(text));
  }
  if (!isObjectName(parts.back()) || (parts.size() == 3 && !isLabelName(parts[1]))) {
    return fail("{} names no object: a name has lower-case letters, digits, '-' and '.'", quote(text));
  }
  const std::string defaultNamespace(namespaced ? ns : "");
  return TargetName{spelling->kind, parts.size() == 3 ? parts[1] : defaultNamespace, parts.back()};
}

} // namespace certkeeper::rotation
