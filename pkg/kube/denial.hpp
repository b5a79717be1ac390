#pragma once

#include "kube/error.hpp"

namespace certkeeper::kube {

inline constexpr std::string_view grantRoles = "apply the roles that `certkeeper rbac` prints for the same flags";

[[nodiscard]] inline bool deniedByRbac(const ApiError& error) {
  return error.forbidden() && error.message.find(" cannot ") != std::string::npos;
}

/// Returns the words that follow the name of an object that could not be read.
[[nodiscard]] inline std::string explainUnreadable(const ApiError& error) {
  return deniedByRbac(error) ? fmt::format("cannot be read: {}; {}", error.message, grantRoles)
                             : "cannot be read: " + error.message;
}

} // namespace certkeeper::kube
