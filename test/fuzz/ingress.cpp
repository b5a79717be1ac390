#include "controllers/ingress/translation.hpp"
#include "targets.hpp"

namespace certkeeper::fuzz {

/// A Certificate that was made for an Ingress needs no further change.
void ingress(std::string_view input) {
  namespace shim = controllers::ingress;
  const auto object = parseJson(input);
  const auto request = object ? shim::readIngress(*object) : std::nullopt;
  if (!request) {
    return;
  }
  expect(!request->shared.is_null() || !request->problems.empty());
  for (const auto& [name, hosts] : request->hosts) {
    if (const auto made = shim::readOwnedCertificate(shim::changeFor(*request, name, nullptr).body)) {
      expect(shim::changeFor(*request, name, &*made).verb == shim::Change::Verb::None);
    }
  }
}

} // namespace certkeeper::fuzz
