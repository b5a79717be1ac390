#include "kube/exec_plugin.hpp"

#include "base/text.hpp"
#include "encoding/yaml.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <array>
#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

namespace certkeeper::kube {
namespace {

using Pipe = boost::asio::posix::stream_descriptor;

constexpr std::size_t maxPluginOutput = std::size_t{1} << 20U;

std::vector<std::string> environmentOf(const ExecPlugin& plugin) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    entries.emplace_back(*entry);
  }
  for (const auto& [name, value] : plugin.environment) {
    const auto prefix = name + '=';
    std::erase_if(entries, [&prefix](const std::string& entry) { return entry.starts_with(prefix); });
    entries.push_back(prefix + value);
  }
  return entries;
}

std::vector<char*> pointersTo(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1, nullptr);
  std::ranges::transform(strings, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

/// A plugin's process, which the destructor kills if it is still running.
class PluginProcess {
public:
  PluginProcess() = default;
  PluginProcess(const PluginProcess&) = delete;
  PluginProcess& operator=(const PluginProcess&) = delete;

  ~PluginProcess() {
    if (id_ > 0) {
      kill(ownGroup_ ? -id_ : id_, SIGKILL);
      waitpid(id_, nullptr, 0);
    }
  }

  /// Returns an `errno`, or 0.
  int start(const ExecPlugin& plugin, int output) {
    auto arguments = plugin.arguments;
    arguments.insert(arguments.begin(), plugin.command);
    auto environment = environmentOf(plugin);

    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    if (!plugin.interactive) {
      posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    }
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1); // Asio's sockets lack close-on-exec.

    // A separate process group lets us kill a script's children too, but the kernel stops it if it reads the terminal.
    ownGroup_ = !plugin.mayPrompt;
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, ownGroup_ ? POSIX_SPAWN_SETPGROUP : 0);

    pid_t id = 0;
    const int error = posix_spawnp(&id, plugin.command.c_str(), &files, &attributes, pointersTo(arguments).data(),
                                   pointersTo(environment).data());
    id_ = error == 0 ? id : 0;
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return error;
  }

  /// The status of `waitpid`, once the process has ended.
  std::optional<int> poll() {
    int status = 0;
    if (waitpid(id_, &status, WNOHANG) == 0) {
      return std::nullopt;
    }
    id_ = 0;
    return status;
  }

private:
  pid_t id_ = 0;
  bool ownGroup_ = false;
};

Result<> launch(PluginProcess& process, const ExecPlugin& plugin, Pipe& output) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    return fail("cannot be run: {}", std::strerror(errno));
  }
  output.assign(ends[0]);
  const int error = process.start(plugin, ends[1]);
  close(ends[1]);
  if (error == ENOENT) {
    return fail("was not found: {}", plugin.installHint.empty() ? "install it, or add its folder to PATH"
                                                                : join(split(plugin.installHint, '\n'), " "));
  }
  if (error != 0) {
    return fail("cannot be run: {}", std::strerror(error));
  }
  return {};
}

Task<Result<std::string>> outputOf(async::Loop& loop, ExecPlugin plugin) {
  PluginProcess process;
  Pipe pipe(loop.context());
  if (const auto launched = launch(process, plugin, pipe); !launched) {
    co_return launched.error();
  }
  const auto limit = loop.after(timeLimitOf(plugin), [&pipe] { pipe.close(); });

  std::string output;
  std::array<char, 4096> buffer{};
  for (boost::system::error_code ended; !ended;) {
    const auto size = co_await pipe.async_read_some(boost::asio::buffer(buffer),
                                                    boost::asio::redirect_error(boost::asio::use_awaitable, ended));
    if (output.append(buffer.data(), size).size() > maxPluginOutput) {
      co_return fail("printed more than the limit of {} MiB", maxPluginOutput >> 20U);
    }
  }
  // A process closes its files just before it can be waited for.
  for (auto pause = 1ms; pipe.is_open(); pause = std::min(2 * pause, 100ms)) {
    const auto status = process.poll();
    if (!status) {
      co_await loop.sleep(pause);
    } else if (WIFSIGNALED(*status)) {
      co_return fail("was killed by signal {}", WTERMSIG(*status));
    } else if (WEXITSTATUS(*status) != 0) {
      co_return fail("failed with exit status {}; run it by hand, or log in again", WEXITSTATUS(*status));
    } else {
      co_return output;
    }
  }
  co_return fail("did not finish within {}", formatDuration(timeLimitOf(plugin)));
}

} // namespace

Result<ExecCredential> parseExecCredential(std::string_view output, std::string_view apiVersion) {
  const auto document = parseYaml(output);
  if (!document || stringAt(*document, {"kind"}) != "ExecCredential") {
    return fail("printed no ExecCredential");
  }
  if (const auto version = stringAt(*document, {"apiVersion"}); version != apiVersion) {
    return fail("answered with apiVersion {}, but the kubeconfig asks for {}; make them agree", quote(version),
                apiVersion);
  }
  const auto& status = at(*document, {"status"});
  const auto expiry = stringAt(status, {"expirationTimestamp"});
  ExecCredential credential{stringAt(status, {"token"}), stringAt(status, {"clientCertificateData"}),
                            stringAt(status, {"clientKeyData"}), parseTime(expiry)};
  if (credential.certificate.empty() != credential.key.empty() ||
      (credential.token.empty() && credential.key.empty())) {
    return fail("must print status.token, or both status.clientCertificateData and status.clientKeyData");
  }
  if (!expiry.empty() && !credential.expiry) {
    return fail("printed the expirationTimestamp {}, which is not RFC 3339", quote(expiry));
  }
  return credential;
}

Duration timeLimitOf(const ExecPlugin& plugin) { return plugin.mayPrompt ? 5min : 30s; }

Task<Result<ExecCredential>> runPlugin(async::Loop& loop, ExecPlugin plugin) {
  const auto output = co_await outputOf(loop, plugin);
  auto credential = output ? parseExecCredential(*output, plugin.apiVersion) : output.error();
  if (!credential) {
    co_return fail("the exec plugin {} {}", quote(plugin.command), credential.error().message);
  }
  co_return credential;
}

} // namespace certkeeper::kube
