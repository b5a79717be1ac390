#pragma once

#include "cli/status/listing.hpp"

namespace certkeeper::status {

struct RotateOptions {
  /// These two put `prefix` before the text.
  void say(const std::string& line) const;
  void warn(const std::string& message, const std::string& reason = {}) const;

  Query query;
  /// `rotate` fills in its `id`.
  rotation::Request request;
  bool wait = false;
  bool dryRun = false;
  /// Planned delays do not count against it.
  Duration timeout{};
  /// Receives each line of progress.
  std::function<void(const std::string&)> print;
  /// Names the certificate, if there are several.
  std::string prefix;
};

/// Asks the controller for a rotation, and follows it: to its end with `wait`, and otherwise until it is picked up.
/// Without `wait`, a request that nothing picks up is no error, since the next `ensure` honours it.
Task<Result<>> rotate(async::Loop& loop, kube::Client& client, RotateOptions options);

/// The same for each certificate that is wanted. It goes on past those that fail, and fails at the end if any did.
/// `nothingFound` words the error for an empty selection.
Task<Result<>> rotateMany(async::Loop& loop, kube::Client& client, RotateOptions options, ItemFilter wanted,
                          std::string nothingFound);

} // namespace certkeeper::status
