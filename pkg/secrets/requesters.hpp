#pragma once

#include "secrets/stored.hpp"

namespace certkeeper::secrets {

/// In the result of `requestersOf`, this key stands for the condition that `cmctl renew` adds to a Certificate.
inline constexpr auto issuingConditionKey = "Issuing";

/// For each rotate annotation of the object, the field managers that own it according to `metadata.managedFields`.
[[nodiscard]] StringMap requestersOf(const Json& object);

} // namespace certkeeper::secrets
