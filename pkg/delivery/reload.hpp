#pragma once

#include "async/loop.hpp"
#include "base/result.hpp"

#include <string>
#include <string_view>

namespace certkeeper::delivery {

/// One positive number: to `kill`, zero and negative ones mean whole groups of processes.
[[nodiscard]] Result<int> parsePid(std::string_view text);

/// Whether it is an error that no server is found. One that starts later reads the files by itself.
enum class ServerIs {
  Expected,
  /// It may have run before, and left a pid file. Only silence could hide one that runs.
  PerhapsStopped,
  PerhapsNotStarted,
};

[[nodiscard]] Result<> reloadBySignal(const std::string& pidFile, int signal, ServerIs server);

/// An empty POST, which must be answered with 2xx.
Task<Result<>> reloadByUrl(async::Loop& loop, std::string url, ServerIs server);

} // namespace certkeeper::delivery
