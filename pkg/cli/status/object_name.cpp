#include "cli/status/object_name.hpp"

#include "base/text.hpp"
#include "kube/resource.hpp"

#include <algorithm>
#include <array>

namespace certkeeper::status {
namespace {

struct KindSpelling {
  ObjectKind kind;
  std::string_view name;
  std::string_view shortNames;
  /// What may follow the first dot.
  std::string_view suffixes;
};

constexpr std::array<KindSpelling, 4> kindSpellings{{
    {ObjectKind::Secret, "Secret", "", ""},
    {ObjectKind::Service, "Service", "svc", ""},
    {ObjectKind::ServingCertificate, "ServingCertificate", "scert", "certkeeper.dev v1alpha1.certkeeper.dev"},
    {ObjectKind::Certificate, "Certificate", "cert certs", "cert-manager.io v1.cert-manager.io"},
}};

bool spells(const std::string& word, const KindSpelling& spelling) {
  const auto dot = word.find('.');
  const auto names = split(fmt::format("{0} {0}s {1}", lowerCase(spelling.name), spelling.shortNames), ' ');
  return std::ranges::count(names, word.substr(0, dot)) > 0 &&
         (dot == std::string::npos || std::ranges::count(split(spelling.suffixes, ' '), word.substr(dot + 1)) > 0);
}

} // namespace

std::string_view name(ObjectKind kind) {
  const auto found = std::ranges::find(kindSpellings, kind, &KindSpelling::kind);
  return found == kindSpellings.end() ? "" : found->name;
}

std::string ObjectName::text() const { return lowerCase(status::name(kind)) + '/' + name; }

std::string ObjectName::textIn(const std::string& ns) const {
  return fmt::format("{} {}/{}", lowerCase(status::name(kind)), ns, name);
}

Result<ObjectName> parseObjectName(std::string_view text) {
  ObjectName parsed{.name = std::string(trim(text))};
  if (const auto slash = parsed.name.find('/'); slash != std::string::npos) {
    const auto word = lowerCase(parsed.name.substr(0, slash));
    const auto found =
        std::ranges::find_if(kindSpellings, [&word](const KindSpelling& each) { return spells(word, each); });
    if (found == kindSpellings.end()) {
      return fail("{}: the part before the slash must be secret, service, servingcertificate or certificate; give a "
                  "namespace with -n",
                  quote(text));
    }
    parsed = {found->kind, parsed.name.substr(slash + 1)};
  }
  if (!kube::isDnsSubdomain(parsed.name)) {
    return fail("{} is not a valid name: give NAME or KIND/NAME, in lower-case letters, digits, '-' and '.'",
                quote(text));
  }
  return parsed;
}

} // namespace certkeeper::status
