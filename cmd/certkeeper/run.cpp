#include "base/log.hpp"
#include "base/text.hpp"
#include "controllers/registration/registrar.hpp"
#include "run_flags.hpp"
#include "start.hpp"

namespace certkeeper::cmd {
namespace {

void addServing(runtime::Manager& manager, controllers::SingleCertificate& certificate, ServingOptions options,
                const std::string& ownerRole) {
  const auto& spec = certificate.state().spec();
  const auto record = [&certificate](runtime::Event event) { certificate.record(std::move(event)); };
  if (options.probeRequest) {
    manager.add<controllers::RequestProber>(spec, std::move(*options.probeRequest), options.probeInterval, record);
  }
  for (const auto& warning : controllers::warningsAbout(options.manifest, spec)) {
    log::warning(warning);
  }
  auto& [configurations, skipped] = options.manifest;
  if (!skipped.empty()) {
    log::warning("--register applies webhook configurations only",
                 {{"skipped", join({skipped.begin(), skipped.end()})}});
  }
  if (!configurations.empty()) {
    auto& registrar = manager.add<controllers::Registrar>(
        spec, controllers::RegistrationOptions{std::move(configurations), options.unregisterOnExit, ownerRole}, record);
    certificate.listen(std::bind_front(&controllers::Registrar::review, &registrar));
  }
}

class RunCommand : public Command {
public:
  [[nodiscard]] Description describe() const override {
    return {"run", "Issue one certificate, and keep it renewed and trusted: for a Deployment or a sidecar",
            R"(  # Keep my-webhook-ca and my-webhook-tls, and keep the API server trusting them
  certkeeper run -n my-system --service my-webhook --inject validatingwebhookconfiguration/my-webhook

  # As a sidecar of a server that reloads at SIGHUP
  certkeeper run --service my-webhook --inject mutatingwebhookconfiguration/my-webhook \
    --cert-dir /certs --reload-signal HUP --reload-pid-file /run/nginx.pid

  # For a webhook on this machine: write its certificate, and register it for as long as this runs
  certkeeper run --service my-webhook --cert-dir ./certs --register webhooks.yaml \
    --server-address 192.168.1.7:9443 --unregister-on-exit)"};
  }

  FlagGroups flags() override { return flags_.groups({.delivery = true, .daemon = true}); }

  Exit run() override {
    auto config = flags_.cluster.load();
    auto options = flags_.resolve(flags_.cluster.namespaceIn(config));
    if (!options) {
      return usageError(options.error());
    }
    async::Loop loop;
    const auto manager = startManager(loop, "run", std::move(config), options->manager);
    if (!manager) {
      return failure(manager.error());
    }
    options->certificate.spec.updatesStoredSettings = true;
    auto& certificate = startCertificate(**manager, std::move(options->certificate), options->serving);
    addServing(**manager, certificate, std::move(options->serving), options->manager.ownerRole);
    loop.run((*manager)->serve());
    return Exit::Success;
  }

private:
  RunFlags flags_;
};

} // namespace

std::unique_ptr<Command> runCommand() { return std::make_unique<RunCommand>(); }

} // namespace certkeeper::cmd
