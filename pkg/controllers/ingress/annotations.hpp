#pragma once

#include "encoding/json.hpp"

/// The annotations with which an Ingress asks for Certificates. Each function takes its `metadata.annotations`.
namespace certkeeper::controllers::ingress {

[[nodiscard]] bool namesIssuer(const Json& annotations);

/// The part of a Certificate's spec that the annotations give.
[[nodiscard]] Result<Json> specFrom(const Json& annotations);

/// The keys under `cert-manager.io/` that mean nothing here.
[[nodiscard]] std::vector<std::string> unknownAnnotations(const Json& annotations);

} // namespace certkeeper::controllers::ingress
