#pragma once

#include "async/loop.hpp"
#include "base/result.hpp"
#include "delivery/cert_dir.hpp"
#include "pki/certificate.hpp"

#include <string>
#include <string_view>

namespace certkeeper::delivery {

/// One positive number: to `kill`, zero and negative ones mean whole groups of processes.
[[nodiscard]] Result<int> parsePid(std::string_view text);

/// Whether it is an error that no server is found. One that starts later reads the files by itself.
enum class ServerState {
  Running,
  /// It may have run before, and left a pid file. Only silence could hide one that runs.
  MaybeStopped,
  MaybeNotStarted,
};

[[nodiscard]] Result<> reloadBySignal(const std::string& pidFile, int signal, ServerState server);

/// Trusts a server that the system's roots trust, or one that serves our certificate. `delivered` are the files that it
/// may have loaded: it still presents the old leaf when it is asked to reload, and that leaf may have expired.
[[nodiscard]] Result<> verifyReloadServer(const std::vector<Files>& delivered, const pki::Certificates& chain,
                                          const std::string& host, WallTime now);

/// Sends an empty POST, which must be answered with 2xx.
Task<Result<>> reloadByUrl(async::Loop& loop, std::string url, ServerState server, std::vector<Files> delivered = {});

} // namespace certkeeper::delivery
