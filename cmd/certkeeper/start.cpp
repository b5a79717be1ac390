#include "start.hpp"

#include "base/log.hpp"
#include "build_info.hpp"

namespace certkeeper::cmd {
namespace {

constexpr metrics::Family buildInfo{"certkeeper_build_info", "Always 1; its labels tell the version."};

} // namespace

Result<std::unique_ptr<runtime::Manager>> startManager(async::Loop& loop, std::string_view command,
                                                       Result<kube::Config> config, runtime::ManagerOptions options) {
  if (!config) {
    return config.error();
  }
  log::info(
      fmt::format("certkeeper {} starts", command),
      {{"version", std::string(version())}, {"commit", std::string(commit())}, {"server", config->server.text()}});
  auto manager = runtime::Manager::start(loop, std::move(*config), std::move(options));
  if (manager) {
    (*manager)->registry().gauge(buildInfo, {{"commit", commit()}, {"version", version()}}).set(1);
  }
  return manager;
}

} // namespace certkeeper::cmd
