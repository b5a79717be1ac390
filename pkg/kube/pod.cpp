#include "kube/pod.hpp"

#include "kube/resource.hpp"

namespace certkeeper::kube {

std::set<std::string> secretsMountedBy(const Json& pod) {
  std::set<std::string> names;
  for (const auto& volume : itemsAt(pod, {"spec", "volumes"})) {
    names.insert(stringAt(volume, {"secret", "secretName"}));
    for (const auto& source : itemsAt(volume, {"projected", "sources"})) {
      names.insert(stringAt(source, {"secret", "name"}));
    }
  }
  std::erase_if(names, [](const std::string& name) { return !isDnsSubdomain(name); });
  return names;
}

} // namespace certkeeper::kube
