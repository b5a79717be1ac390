#include "base/log.hpp"
#include "base/text.hpp"
#include "command_line.hpp"

#include <openssl/crypto.h>

#include <csignal>
#include <cstdio>

namespace certkeeper::cmd {

Exit usageError(const Error& error) {
  fmt::print(stderr, "certkeeper: {}\nRun with --help for the flags.\n", printable(error.message));
  return Exit::Usage;
}

Exit failure(const Error& error) {
  log::error(error.message);
  return Exit::Failure;
}

Commands allCommands() {
  Commands commands;
  for (const auto make : {runCommand, ensureCommand, operatorCommand, statusCommand, rotateCommand, doctorCommand,
                          rbacCommand, completionCommand, versionCommand}) {
    commands.push_back(make());
  }
  return commands;
}

} // namespace certkeeper::cmd

int main(int argc, char** argv) {
  using namespace certkeeper;
  // A closed log pipe must not end the process that a cluster depends on.
  std::signal(SIGPIPE, SIG_IGN);
  // The host's openssl.cnf is written for the host's OpenSSL, and may name providers that this build cannot load.
  OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);
  try {
    return static_cast<int>(cmd::dispatch(cmd::allCommands(), argc, argv));
  } catch (const std::exception& bug) {
    return static_cast<int>(cmd::failure(fail("internal error: {}; please report it", bug.what())));
  }
}
