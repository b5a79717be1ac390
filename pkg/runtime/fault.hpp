#pragma once

#include "kube/error.hpp"

#include <optional>

namespace certkeeper::runtime {

/// Whether `next` repeats `last`. Messages are not compared: they hold ports and times that differ each try.
[[nodiscard]] inline bool sameError(const std::optional<kube::ApiError>& last, const kube::ApiError& next) {
  return last && last->kind == next.kind && last->code == next.code && last->reason == next.reason;
}

} // namespace certkeeper::runtime
