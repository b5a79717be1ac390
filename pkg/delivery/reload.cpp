#include "delivery/reload.hpp"

#include "base/file.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "net/fetch.hpp"
#include "net/url.hpp"
#include "pki/bundle.hpp"
#include "pki/verify.hpp"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <limits>
#include <unistd.h>

namespace certkeeper::delivery {
namespace {

constexpr std::size_t maxPidFileBytes = 4096;
constexpr Duration reloadTimeout = 10s;
constexpr std::string_view shareProcesses = "in a Pod, set shareProcessNamespace: true";

Result<> signalProcess(const std::string& pidFile, int signal, ServerState server) {
  // Opening a pipe would block.
  if (std::error_code missing; !std::filesystem::is_regular_file(pidFile, missing)) {
    return fail("there is no such file; the server must write it to a volume that it shares with certkeeper");
  }
  const auto text = readFile(pidFile, maxPidFileBytes);
  const auto pid = text ? parsePid(*text) : text.error();
  if (!pid) {
    return pid.error();
  }
  if (server == ServerState::MaybeStopped && (*pid == getpid() || (kill(*pid, 0) != 0 && errno == ESRCH))) {
    log::info("no reload: the server's pid file is from an earlier run", {{"file", pidFile}});
    return {};
  }
  if (*pid == getpid()) {
    return fail("process {} is certkeeper itself; {}", *pid, shareProcesses);
  }
  if (kill(*pid, signal) != 0) {
    return errno == EPERM
               ? fail("certkeeper may not signal process {}; run certkeeper and the server as the same user", *pid)
               : fail("there is no process {}; {}", *pid, shareProcesses);
  }
  log::info("signalled the server to reload", {{"pid", std::to_string(*pid)}, {"signal", std::to_string(signal)}});
  return {};
}

bool isTolerated(ServerState server, const net::Failure& failure) {
  return server == ServerState::MaybeNotStarted ||
         (server == ServerState::MaybeStopped && failure.kind == net::Failure::Kind::Refused);
}

} // namespace

Result<int> parsePid(std::string_view text) {
  // Some servers put more lines after it. The text is not quoted: the path may be a key's, by mistake.
  const auto lines = trim(text);
  const auto pid = parseUnsigned(trim(lines.substr(0, lines.find('\n'))));
  if (!pid || *pid == 0 || *pid > std::numeric_limits<pid_t>::max()) {
    return fail("it does not hold a process ID, which is one positive number");
  }
  return static_cast<int>(*pid);
}

Result<> reloadBySignal(const std::string& pidFile, int signal, ServerState server) {
  if (std::error_code error; server != ServerState::Running && !std::filesystem::exists(pidFile, error) && !error) {
    log::info("no reload: the server has not written its pid file yet", {{"file", pidFile}});
    return {};
  }
  if (const auto sent = signalProcess(pidFile, signal, server); !sent) {
    return fail("cannot reload the server through {}: {}", pidFile, sent.error().message);
  }
  return {};
}

Result<> verifyReloadServer(const std::vector<Files>& delivered, const pki::Certificates& chain,
                            const std::string& host, WallTime now) {
  for (const auto& files : delivered) {
    const auto own = pki::parseCertificates(files.cert);
    if (!own) {
      continue;
    }
    // The URL usually names localhost, which the leaf does not, so the leaf's own names count too.
    auto names = own->front().dnsNames();
    names.push_back(host);
    const auto roots = pki::parseCertificates(files.ca);
    const auto verifies = [&](const std::string& name) {
      return pki::verifyServer(chain, *roots, name, now).has_value();
    };
    if (chain.front() == own->front() || (roots && std::ranges::any_of(names, verifies))) {
      return {};
    }
  }
  return net::trustRoots(net::systemRoots())(chain, host, now);
}

Task<Result<>> reloadByUrl(async::Loop& loop, std::string url, ServerState server, std::vector<Files> delivered) {
  const auto parsed = net::parseUrl(url);
  if (!parsed) {
    co_return parsed.error();
  }
  const auto shown = parsed->text();
  const net::Verifier verify = std::bind_front(verifyReloadServer, std::move(delivered));
  const auto response = co_await net::fetch(loop, "POST", *parsed, verify, reloadTimeout);
  if (!response && isTolerated(server, response.error())) {
    log::info("no reload: the server does not answer yet", {{"url", shown}, {"error", response.error().message}});
  } else if (!response) {
    co_return fail("cannot reload the server through {}: {}", shown, response.error().message);
  } else if (!response->ok()) {
    co_return fail("cannot reload the server through {}: it answered a POST with status {}", shown, response->status);
  } else {
    log::info("asked the server to reload", {{"url", shown}});
  }
  co_return Result<>();
}

} // namespace certkeeper::delivery
