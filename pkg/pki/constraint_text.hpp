#pragma once

#include "base/result.hpp"
#include "pki/name_constraints.hpp"

/// Name constraints as people write them: a domain, an IP range, `uri:DOMAIN` or `email:DOMAIN`.
namespace certkeeper::pki {

[[nodiscard]] Result<AlternativeNames> parseSubtrees(const std::vector<std::string>& texts);

/// Such as `name constraints that exclude "a.org" (permitted: example.com)`. Empty if all the names are allowed.
[[nodiscard]] std::string explainViolations(const NameConstraints& constraints, const AlternativeNames& names);

} // namespace certkeeper::pki
