#include "secrets/extras.hpp"

namespace certkeeper::secrets {

std::vector<std::string> Formats::passwordSecrets() const {
  std::vector<std::string> names;
  for (const auto& name : {pkcs12 ? pkcs12->password.secret : "", jks ? jks->password.secret : ""}) {
    if (!name.empty() && (names.empty() || names.front() != name)) {
      names.push_back(name);
    }
  }
  return names;
}

std::shared_ptr<const Extras> noExtras() {
  static const auto defaults = std::make_shared<const Extras>();
  return defaults;
}

} // namespace certkeeper::secrets
