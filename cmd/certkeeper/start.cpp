#include "start.hpp"

#include "base/log.hpp"
#include "build_info.hpp"
#include "controllers/probe/prober.hpp"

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

controllers::SingleCertificate& startCertificate(runtime::Manager& manager, controllers::SingleOptions options,
                                                 const ServingOptions& serving) {
  auto& certificate = manager.add<controllers::SingleCertificate>(std::move(options));
  if (const auto& spec = certificate.state().spec(); spec.probe) {
    const auto prober = std::make_shared<controllers::Prober>(
        manager, spec, serving.probeInterval,
        std::bind_front(&controllers::SingleCertificate::setServers, &certificate),
        [&certificate](runtime::Event event) { certificate.record(std::move(event)); }, serving.serverAddress);
    certificate.listen(std::bind_front(&controllers::Prober::review, prober));
  }
  return certificate;
}

} // namespace certkeeper::cmd
