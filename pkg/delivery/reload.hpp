#pragma once

#include "async/loop.hpp"
#include "base/result.hpp"
#include "delivery/cert_dir.hpp"
#include "pki/certificate.hpp"

#include <string>
#include <string_view>

namespace certkeeper::delivery {

/// Accepts only a positive number, since `kill` takes zero and negative numbers for process groups.
[[nodiscard]] Result<int> parsePid(std::string_view text);

/// Whether it is an error that no server is found. One that starts later reads the files by itself.
enum class ServerState {
  Running,
  /// A stale pid file or a refused connection is no error. A timeout is, since the server may be running.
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
