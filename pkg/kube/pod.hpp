#pragma once

#include "encoding/json.hpp"

#include <set>
#include <string>
#include <string_view>

namespace certkeeper::kube {

/// The field selector for Pods that run, or have yet to.
inline constexpr std::string_view unfinishedPods = "status.phase!=Succeeded,status.phase!=Failed";

/// The Secrets in a Pod's volumes, projected ones too.
[[nodiscard]] std::set<std::string> secretsMountedBy(const Json& pod);

} // namespace certkeeper::kube
