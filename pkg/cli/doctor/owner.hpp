#pragma once

#include "encoding/json.hpp"

#include <optional>
#include <string>

namespace certkeeper::doctor {

/// The tool that writes a Secret or a CA bundle. It would undo a repair that anyone else made.
struct SecretOwner {
  /// Such as `cert-manager's Certificate "serving-cert"`.
  std::string name;
  /// A command that changes nothing, with a comment that says what to do next.
  std::string remedy;
};

[[nodiscard]] std::optional<SecretOwner> ownerOfSecret(const Json& secret);

/// A Certificate of cert-manager's API, which cert-manager keeps or else certkeeper.
[[nodiscard]] SecretOwner ownerOfCertificate(const std::string& ns, const std::string& name, bool keptByUs);

/// The tool that an object asks to inject its `caBundle`.
[[nodiscard]] std::optional<SecretOwner> ownerOfBundle(const Json& object, const std::string& objectName);

/// `caSecret` is the `namespace/name` that a certificate of certkeeper's has in its issuer.
[[nodiscard]] std::optional<SecretOwner> ownerOfCa(std::string_view caSecret);

} // namespace certkeeper::doctor
