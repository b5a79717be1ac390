#pragma once

#include "cli/status/inspection.hpp"

namespace certkeeper::status {

struct RotateOptions {
  Query query;
  /// `rotate` fills in its `id`.
  rotation::Request request;
  bool wait = false;
  /// Planned delays do not count against it.
  Duration timeout{};
  /// Receives each line of progress.
  std::function<void(const std::string&)> print;
};

/// Asks the controller for a rotation, and follows it: to its end with `wait`, and otherwise until it is picked up.
/// Without `wait`, a request that nothing picks up is no error, since the next `ensure` honours it.
Task<Result<>> rotate(async::Loop& loop, kube::Client& client, RotateOptions options);

} // namespace certkeeper::status
