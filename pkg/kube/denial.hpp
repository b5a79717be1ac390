#pragma once

#include "kube/error.hpp"

#include <algorithm>

namespace certkeeper::kube {

inline constexpr std::string_view grantRoles = "apply the roles that `certkeeper rbac` prints for this controller";

/// Admission webhooks and policies answer 403 too, and may use any words after they have said that they denied it.
[[nodiscard]] inline bool deniedByRbac(const ApiError& error) {
  const auto& message = error.message;
  const auto user = message.find("forbidden: User \"");
  return error.forbidden() && user < std::min(message.find("denied the request"), message.find("denied request")) &&
         message.find("\" cannot ", user) != std::string::npos;
}

/// Returns the words that follow the name of an object that could not be read.
[[nodiscard]] inline std::string explainUnreadable(const ApiError& error) {
  return deniedByRbac(error) ? fmt::format("cannot be read: {}; {}", error.message, grantRoles)
                             : "cannot be read: " + error.message;
}

} // namespace certkeeper::kube
